! Sets the h5warp filter from Fortran. Compile this file with your program: it needs no library but HDF5,
! which loads the plugin from HDF5_PLUGIN_PATH.
module h5warp
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: h5warp_filter_id, h5warp_set_lossless_f, h5warp_set_absolute_f, h5warp_set_relative_f
  public :: h5warp_level_default, h5warp_level_fast

  integer(c_int), parameter :: h5warp_filter_id = 41700
  integer, parameter :: h5warp_level_default = 0, h5warp_level_fast = 1
  integer(c_int), parameter :: cd_lossless = 0, cd_absolute_double = 3, cd_relative_double = 4, cd_fast = 16
  integer(c_int), parameter :: mandatory = 0
  integer(c_int), parameter :: cd_integers = 32
  integer, parameter :: hid = c_int64_t

  abstract interface
    integer(c_int) function filter_setter(dcpl, filter, flags, count, values) bind(c)
      import
      integer(hid), value :: dcpl
      integer(c_int), value :: filter, flags
      integer(c_size_t), value :: count
      integer(c_int), intent(in) :: values(*)
    end function
  end interface

  procedure(filter_setter), bind(c, name="H5Pset_filter") :: add_filter
  procedure(filter_setter), bind(c, name="H5Pmodify_filter") :: modify_filter

  interface
    integer(c_int) function count_filters(dcpl) bind(c, name="H5Pget_nfilters")
      import
      integer(hid), value :: dcpl
    end function

    integer(c_int) function filter_at(dcpl, position, flags, count, values, name_size, name, abilities) &
        bind(c, name="H5Pget_filter2")
      import
      integer(hid), value :: dcpl
      integer(c_int), value :: position
      type(c_ptr), value :: flags, count, values, name, abilities
      integer(c_size_t), value :: name_size
    end function
  end interface

contains

  ! Each adds the filter to a dataset creation property list, or changes its setting if it is there already.
  ! hdferr is negative on failure. The bound is checked when the dataset is created. The level is optional.

  subroutine h5warp_set_lossless_f(dcpl, hdferr, level)
    integer(hid), intent(in) :: dcpl
    integer, intent(out) :: hdferr
    integer, intent(in), optional :: level
    hdferr = set_filter(dcpl, cd_lossless, 0.0_c_double, level)
  end subroutine

  ! |error| <= bound
  subroutine h5warp_set_absolute_f(dcpl, bound, hdferr, integers, level)
    integer(hid), intent(in) :: dcpl
    real(c_double), intent(in) :: bound
    integer, intent(out) :: hdferr
    logical, intent(in), optional :: integers
    integer, intent(in), optional :: level
    hdferr = set_filter(dcpl, with_integers(cd_absolute_double, integers), bound, level)
  end subroutine

  ! |error| <= bound * |value|
  subroutine h5warp_set_relative_f(dcpl, bound, hdferr, integers, level)
    integer(hid), intent(in) :: dcpl
    real(c_double), intent(in) :: bound
    integer, intent(out) :: hdferr
    logical, intent(in), optional :: integers
    integer, intent(in), optional :: level
    hdferr = set_filter(dcpl, with_integers(cd_relative_double, integers), bound, level)
  end subroutine

  ! With integers = .true., the bound also applies if the dataset's type is an integer.
  integer(c_int) function with_integers(mode, integers)
    integer(c_int), intent(in) :: mode
    logical, intent(in), optional :: integers
    with_integers = mode
    if (present(integers)) with_integers = mode + merge(cd_integers, 0_c_int, integers)
  end function

  integer function set_filter(dcpl, mode, bound, level)
    integer(hid), intent(in) :: dcpl
    integer(c_int), intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(in), optional :: level
    integer(c_int64_t) :: bits
    integer(c_int) :: values(3), position

    ! The arithmetic shifts bring each word into the range of a signed integer, with the same 32 bits.
    bits = transfer(bound, bits)
    values = [mode, int(shifta(shiftl(bits, 32), 32), c_int), int(shifta(bits, 32), c_int)]
    if (present(level)) then
      set_filter = -1
      if (level /= h5warp_level_default .and. level /= h5warp_level_fast) return
      if (level == h5warp_level_fast) values(1) = mode + cd_fast
    end if
    do position = 0, count_filters(dcpl) - 1
      if (filter_at(dcpl, position, c_null_ptr, c_null_ptr, c_null_ptr, 0_c_size_t, c_null_ptr, c_null_ptr) &
          == h5warp_filter_id) then
        set_filter = modify_filter(dcpl, h5warp_filter_id, mandatory, 3_c_size_t, values)
        return
      end if
    end do
    set_filter = add_filter(dcpl, h5warp_filter_id, mandatory, 3_c_size_t, values)
  end function

end module
