! Sets each mode in turn on one property list, and prints the count of filters and their values.
program settings
  use hdf5
  use h5warp
  implicit none
  integer(hid_t) :: properties
  integer :: error

  call h5open_f(error)
  call h5pcreate_f(H5P_DATASET_CREATE_F, properties, error)
  call h5warp_set_absolute_f(properties, 1d-3, error)
  call show()
  call h5warp_set_relative_f(properties, 0.25d0, error)
  call show()
  call h5warp_set_lossless_f(properties, error)
  call show()
  call h5warp_set_absolute_f(properties, 2d0, error, integers=.true.)
  call show()
  call h5warp_set_absolute_f(properties, 1d-3, error, level=h5warp_level_fast)
  call show()
  call h5warp_set_lossless_f(properties, error, level=7)
  if (error >= 0) error stop "a bad level was accepted"
  call h5warp_set_lossless_f(-1_hid_t, error)
  if (error >= 0) error stop "a bad identifier was accepted"

contains

  subroutine show()
    integer :: filters, flags, values(3)
    integer(size_t) :: count
    character(len=16) :: name
    if (error < 0) error stop "cannot set the filter"
    count = 3
    call h5pget_nfilters_f(properties, filters, error)
    call h5pget_filter_by_id_f(properties, h5warp_filter_id, flags, count, values, 15_size_t, name, error)
    print *, filters, values
  end subroutine

end program
