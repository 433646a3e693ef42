/* The parts of CUB that the kernels use, done the slow way. */
#ifndef H5WARP_EMULATOR_CUB_CUH
#define H5WARP_EMULATOR_CUB_CUH

#include "cuda_runtime.h"

#include <algorithm>

namespace cub
{

enum { BLOCK_SCAN_WARP_SCANS };

/* As in CUB, the storage is in use until the block's next barrier. */
template <typename T, int count>
struct collective {
    struct TempStorage {
        T values[count];
    };
    T *values;
    explicit collective(TempStorage &storage) : values(storage.values)
    {
    }
};

template <typename T, int threads>
struct BlockReduce : collective<T, threads> {
    using collective<T, threads>::collective;

    template <typename Operation>
    T Reduce(T value, Operation operation, int valid = threads)
    {
        this->values[threadIdx.x] = value;
        __syncthreads();
        for (int i = 1; i < valid && threadIdx.x == 0; i++)
            value = operation(value, this->values[i]);
        return value;
    }
};

template <typename T, int threads, int algorithm>
struct BlockScan : collective<T, threads> {
    using collective<T, threads>::collective;

    void InclusiveSum(T value, T &through, T &total)
    {
        this->values[threadIdx.x] = value;
        __syncthreads();
        for (int i = 1; i < threads && threadIdx.x == 0; i++)
            this->values[i] += this->values[i - 1];
        __syncthreads();
        through = this->values[threadIdx.x];
        total = this->values[threads - 1];
    }

    void ExclusiveSum(T value, T &before, T &total)
    {
        InclusiveSum(value, before, total);
        before -= value;
    }

    void ExclusiveSum(T value, T &before)
    {
        T total;
        ExclusiveSum(value, before, total);
    }
};

template <typename T>
struct WarpScan : collective<T, 1> {
    using collective<T, 1>::collective;

    void InclusiveSum(T value, T &through, T &total)
    {
        const unsigned long long *all = emulator_exchange(value);
        through = total = 0;
        for (unsigned lane = 0; lane < 32; lane++) {
            total += (T)all[lane];
            through = lane == threadIdx.x % 32 ? total : through;
        }
    }
};

template <typename T, int threads, int each>
struct BlockRadixSort : collective<T, threads * each> {
    using collective<T, threads * each>::collective;

    void Sort(T (&keys)[each], int, int)
    {
        std::copy_n(keys, each, this->values + threadIdx.x * each);
        __syncthreads();
        if (threadIdx.x == 0)
            std::sort(this->values, this->values + threads * each);
        __syncthreads();
        std::copy_n(this->values + threadIdx.x * each, each, keys);
    }
};

} // namespace cub

#endif
