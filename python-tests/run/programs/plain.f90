! Writes and reads one array through HDF5's Fortran interface, with nothing of h5warp's.
program plain
  use hdf5
  implicit none
  integer(hsize_t), parameter :: extents(3) = [256, 256, 4]
  real, allocatable :: values(:, :, :), back(:, :, :)
  integer(hid_t) :: file, space, dataset
  integer :: i, status

  values = reshape([(100 * sin(real(i) / 64), i = 0, int(product(extents)) - 1)], extents)
  back = 0 * values
  call h5open_f(status)
  call h5fcreate_f("fortran.h5", H5F_ACC_TRUNC_F, file, status)
  call h5screate_simple_f(3, extents, space, status)
  call h5dcreate_f(file, "temperature", H5T_NATIVE_REAL, space, dataset, status)
  call h5dwrite_f(dataset, H5T_NATIVE_REAL, values, extents, status)
  call h5dclose_f(dataset, status)
  call h5dopen_f(file, "temperature", dataset, status)
  call h5dread_f(dataset, H5T_NATIVE_REAL, back, extents, status)
  call h5dclose_f(dataset, status)
  call h5fclose_f(file, status)
  call h5close_f(status)
  if (maxval(abs(back - values)) > 0.3) error stop 1
end program plain
