! Writes a temperature field with an error of at most 0.01, and reads it back. docs/fortran.md has the commands.
program compress
  use hdf5
  use h5warp
  implicit none

  integer, parameter :: columns = 720, rows = 360
  double precision, parameter :: bound = 0.01d0
  integer(hsize_t), parameter :: extents(2) = [columns, rows]
  real, allocatable :: original(:, :), restored(:, :)
  double precision :: largest
  integer(hid_t) :: file, space, properties, dataset
  integer :: error, column, row

  allocate (original(columns, rows), restored(columns, rows))
  do concurrent(column=1:columns, row=1:rows)
    original(column, row) = 280 + 20*sin(row*0.02)*cos(column*0.03)
  end do

  call h5open_f(error)
  call h5pcreate_f(H5P_DATASET_CREATE_F, properties, error)
  call h5pset_chunk_f(properties, 2, extents, error)
  call h5warp_set_absolute_f(properties, bound, error)
  if (error < 0) error stop "cannot set the filter"

  call h5fcreate_f("example.h5", H5F_ACC_TRUNC_F, file, error)
  call h5screate_simple_f(2, extents, space, error)
  call h5dcreate_f(file, "temp", H5T_NATIVE_REAL, space, dataset, error, properties)
  if (error < 0) error stop "cannot create the dataset"
  call h5dwrite_f(dataset, H5T_NATIVE_REAL, original, extents, error)
  if (error < 0) error stop "cannot write the dataset"
  call h5dclose_f(dataset, error)
  if (error < 0) error stop "cannot store the dataset"

  call h5dopen_f(file, "temp", dataset, error)
  call h5dread_f(dataset, H5T_NATIVE_REAL, restored, extents, error)
  if (error < 0) error stop "cannot read the dataset"
  call h5dclose_f(dataset, error)
  call h5sclose_f(space, error)
  call h5pclose_f(properties, error)
  call h5fclose_f(file, error)
  call h5close_f(error)

  largest = maxval(abs(dble(restored) - dble(original)))
  print "(a, f8.6)", "largest error ", largest
  if (largest > bound) error stop "the bound is broken"
end program
