#include "sim/trace/hdf5.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <cerrno>
#include <utility>

#include "base/errors.h"
#include "base/files.h"

namespace dfsim::hdf5 {
namespace {

constexpr hsize_t rows_a_chunk = 8192;
constexpr std::size_t max_text_bytes = 1 << 28;

/// Any HDF5 id, which the library closes when its last reference goes.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  hid_t operator*() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

void start_library() {
  // After a failed write the library's exit handler would try to close the file again, and crash.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Id text_type(std::size_t size) {
  Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(*type, std::max<std::size_t>(size, 1));
  H5Tset_strpad(*type, H5T_STR_NULLPAD);
  H5Tset_cset(*type, H5T_CSET_UTF8);
  return type;
}

Id type_of(const Column& column) {
  if (column.type == Column::Type::text) return text_type(column.text_size);
  if (column.type == Column::Type::choice) {
    Id type(H5Tenum_create(H5T_NATIVE_UINT8));
    std::uint8_t value = 0;
    for (const std::string& choice : column.choices) {
      H5Tenum_insert(*type, choice.c_str(), &value);
      ++value;
    }
    return type;
  }
  if (column.type == Column::Type::real) return Id(H5Tcopy(H5T_NATIVE_DOUBLE));
  return Id(H5Tcopy(column.type == Column::Type::int32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64));
}

Id without_times(hid_t list_class) {
  Id properties(H5Pcreate(list_class));
  H5Pset_obj_track_times(*properties, false);
  return properties;
}

std::string without_padding(std::string text) {
  text.resize(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace

struct File::Impl {
  Id file;
  std::string name;
  bool writing;

  template <class Result>
  Result checked(Result result) const {
    if (result >= 0) return result;
    if (writing)
      throw RunError(fmt::format("cannot write {}: {}", name, std::generic_category().message(errno)));
    throw InputError(fmt::format("{} is not a whole HDF5 file; it may be cut off or damaged", name));
  }

  void set_attribute(const std::string& key, hid_t type, const void* value) const {
    const Id scalar(H5Screate(H5S_SCALAR));
    const Id attribute(checked(H5Acreate2(*file, key.c_str(), type, *scalar, H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(*attribute, type, value));
  }

  /// The attribute, if it is one value of that class.
  std::optional<Id> attribute(const std::string& key, H5T_class_t type_class) const {
    if (checked(H5Aexists(*file, key.c_str())) == 0) return std::nullopt;
    Id found(checked(H5Aopen(*file, key.c_str(), H5P_DEFAULT)));
    const Id type(H5Aget_type(*found));
    const bool plain = H5Tget_class(*type) == type_class && H5Tis_variable_str(*type) == 0 &&
                       H5Sget_simple_extent_npoints(*Id(H5Aget_space(*found))) == 1;
    return plain ? std::optional(std::move(found)) : std::nullopt;
  }

  Id table(const std::string& key, hid_t row_type) const {
    if (checked(H5Lexists(*file, key.c_str(), H5P_DEFAULT)) > 0)
      return Id(checked(H5Dopen2(*file, key.c_str(), H5P_DEFAULT)));
    const hsize_t empty = 0;
    const hsize_t unlimited = H5S_UNLIMITED;
    const Id space(H5Screate_simple(1, &empty, &unlimited));
    const Id packed(H5Tcopy(row_type));
    H5Tpack(*packed);
    const Id properties = without_times(H5P_DATASET_CREATE);
    const hsize_t chunk = std::max<hsize_t>(rows_a_chunk * 48 / H5Tget_size(*packed), 1);
    H5Pset_chunk(*properties, 1, &chunk);
    H5Pset_shuffle(*properties);
    H5Pset_deflate(*properties, 1);
    return Id(
        checked(H5Dcreate2(*file, key.c_str(), *packed, *space, H5P_DEFAULT, *properties, H5P_DEFAULT)));
  }
};

File::File(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {
  impl_->checked(*impl_->file);
}
File::File(File&&) noexcept = default;
File::~File() = default;

File File::create(const std::filesystem::path& path, std::string name) {
  start_library();
  Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, *without_times(H5P_FILE_CREATE), H5P_DEFAULT));
  return File(std::make_unique<Impl>(Impl{std::move(file), std::move(name), true}));
}

File File::open(const std::filesystem::path& path) {
  start_library();
  note_input(path);
  return File(std::make_unique<Impl>(
      Impl{Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)), path.string(), false}));
}

bool File::is_hdf5(const std::filesystem::path& path) {
  start_library();
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && H5Fis_hdf5(path.c_str()) > 0;
}

void File::close() {
  impl_->checked(H5Fclose(impl_->file.release()));
}

void File::set_attribute(const std::string& name, const std::string& value) {
  impl_->set_attribute(name, *text_type(value.size()), value.c_str());
}

void File::set_attribute(const std::string& name, std::int64_t value) {
  impl_->set_attribute(name, H5T_NATIVE_INT64, &value);
}

std::optional<std::string> File::text_attribute(const std::string& name) const {
  const std::optional<Id> attribute = impl_->attribute(name, H5T_STRING);
  if (!attribute) return std::nullopt;
  const Id type(H5Aget_type(**attribute));
  std::string text(H5Tget_size(*type), '\0');
  impl_->checked(H5Aread(**attribute, *type, text.data()));
  return without_padding(std::move(text));
}

std::optional<std::int64_t> File::integer_attribute(const std::string& name) const {
  const std::optional<Id> attribute = impl_->attribute(name, H5T_INTEGER);
  if (!attribute) return std::nullopt;
  std::int64_t value = 0;
  impl_->checked(H5Aread(**attribute, H5T_NATIVE_INT64, &value));
  return value;
}

void File::write_text(const std::string& name, const std::string& text) {
  const Id type = text_type(text.size());
  const Id scalar(H5Screate(H5S_SCALAR));
  Id dataset(impl_->checked(H5Dcreate2(*impl_->file, name.c_str(), *type, *scalar, H5P_DEFAULT,
                                       *without_times(H5P_DATASET_CREATE), H5P_DEFAULT)));
  impl_->checked(H5Dwrite(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.c_str()));
  impl_->checked(H5Dclose(dataset.release()));
}

std::optional<std::string> File::read_text(const std::string& name) const {
  if (impl_->checked(H5Lexists(*impl_->file, name.c_str(), H5P_DEFAULT)) == 0) return std::nullopt;
  const Id dataset(impl_->checked(H5Dopen2(*impl_->file, name.c_str(), H5P_DEFAULT)));
  const Id type(H5Dget_type(*dataset));
  if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0 ||
      H5Tget_size(*type) > max_text_bytes || H5Sget_simple_extent_npoints(*Id(H5Dget_space(*dataset))) != 1) {
    return std::nullopt;
  }
  std::string text(H5Tget_size(*type), '\0');
  impl_->checked(H5Dread(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  return without_padding(std::move(text));
}

void File::append(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
                  const void* rows, std::size_t count) {
  const Id row_type(H5Tcreate(H5T_COMPOUND, row_size));
  for (const Column& column : columns)
    H5Tinsert(*row_type, column.name.c_str(), column.offset, *type_of(column));
  Id dataset = impl_->table(table, *row_type);
  const auto first = static_cast<hsize_t>(H5Sget_simple_extent_npoints(*Id(H5Dget_space(*dataset))));
  const hsize_t added = count;
  const hsize_t size = first + added;
  if (count > 0) {
    impl_->checked(H5Dset_extent(*dataset, &size));
    const Id in_file(H5Dget_space(*dataset));
    H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, &first, nullptr, &added, nullptr);
    impl_->checked(H5Dwrite(*dataset, *row_type, *Id(H5Screate_simple(1, &added, nullptr)), *in_file,
                            H5P_DEFAULT, rows));
  }
  impl_->checked(H5Dclose(dataset.release()));
}

}  // namespace dfsim::hdf5
