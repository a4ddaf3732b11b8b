#include "sim/trace/hdf5.h"

#include <fmt/format.h>
#include <hdf5.h>
#include <unistd.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <map>
#include <utility>

#include "base/checksum.h"
#include "base/errors.h"
#include "base/files.h"
#include "sim/trace/chunk.h"

namespace dfsim::hdf5 {
namespace {

constexpr std::size_t chunk_bytes = 1 << 18;
constexpr std::size_t max_row_bytes = 1 << 24;
constexpr std::string_view format_prefix = "dfsim ";
constexpr std::size_t max_text_bytes = 1 << 28;
/// A message in an object's header holds less than 64 KiB.
constexpr std::size_t max_compact_bytes = 65'000;

/// Any HDF5 id, which the library closes when its last reference goes. HDF5's C++ classes would do the same,
/// but they set up the library as the program loads, which every run would pay for.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }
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
  H5Tset_size(type, std::max<std::size_t>(size, 1));
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

Id type_of(const Column& column) {
  if (column.type == Column::Type::text) return text_type(column.text_size);
  if (column.type == Column::Type::choice) {
    Id type(H5Tenum_create(H5T_NATIVE_UINT8));
    std::uint8_t value = 0;
    for (const std::string& choice : column.choices) {
      H5Tenum_insert(type, choice.c_str(), &value);
      ++value;
    }
    return type;
  }
  if (column.type == Column::Type::real) return Id(H5Tcopy(H5T_NATIVE_DOUBLE));
  return Id(H5Tcopy(column.type == Column::Type::int32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64));
}

Id without_times(hid_t list_class) {
  Id properties(H5Pcreate(list_class));
  H5Pset_obj_track_times(properties, false);
  return properties;
}

Id row_type_of(const std::vector<Column>& columns, std::size_t row_size) {
  Id type(H5Tcreate(H5T_COMPOUND, row_size));
  for (const Column& column : columns) H5Tinsert(type, column.name.c_str(), column.offset, type_of(column));
  return type;
}

/// A table that is being written.
struct Table {
  Table(std::vector<Column> layout, std::size_t row_size) : columns(std::move(layout)), places(row_size, -1) {
    for (Column& column : columns) {
      const std::size_t in_memory = std::exchange(column.offset, packed_size);
      for (std::size_t byte = 0; byte < column.size(); ++byte)
        places.at(in_memory + byte) = static_cast<int>(packed_size++);
    }
  }

  std::vector<Column> columns;  ///< As in the file, with no gaps.
  std::vector<int> places;      ///< Where each byte of a row in memory lies in the file's row.
  std::size_t packed_size = 0;
  hsize_t chunk = std::max<std::size_t>(chunk_bytes / places.size(), 1);  ///< In rows.
  hsize_t written = 0;
  std::vector<std::uint8_t> waiting;
  std::optional<Id> dataset;
};

}  // namespace

std::size_t Column::size() const {
  if (type == Type::text) return std::max<std::size_t>(text_size, 1);
  if (type == Type::choice) return 1;
  return type == Type::int32 ? 4 : 8;
}

std::string text_of(const void* cell, std::size_t size) {
  const std::string_view text(static_cast<const char*>(cell), size);
  return std::string(text.substr(0, text.find_last_not_of('\0') + 1));
}

struct File::Impl {
  Id file;
  std::string name;
  bool writing;
  std::map<std::string, Table> tables;
  ChunkEncoder encoder;

  template <class Result>
  Result checked(Result result) const {
    if (result >= 0) return result;
    if (writing) throw RunError(fmt::format("cannot write {}: {}", name, errno_text()));
    throw InputError(fmt::format("{} is not a whole HDF5 file; it may be cut off or damaged", name));
  }

  void set_attribute(hid_t object, const char* key, hid_t type, const void* value) const {
    const Id attribute(H5Acreate2(object, key, type, Id(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute, type, value));
  }

  /// Reads the attribute as `type`, if it is one value of that class and of fixed size.
  bool get_attribute(hid_t object, const char* key, hid_t type, void* value) const {
    if (checked(H5Aexists(object, key)) == 0) return false;
    const Id found(checked(H5Aopen(object, key, H5P_DEFAULT)));
    const Id stored(H5Aget_type(found));
    return H5Tget_class(stored) == H5Tget_class(type) && H5Tis_variable_str(stored) == 0 &&
           H5Sget_simple_extent_npoints(Id(H5Aget_space(found))) == 1 && H5Aread(found, type, value) >= 0;
  }

  struct StoredTable {
    Id dataset;
    Id type;
    hsize_t rows;
  };
  StoredTable open_table(const std::string& key) const {
    Id dataset(H5Dopen2(file, key.c_str(), H5P_DEFAULT));
    Id type(H5Dget_type(dataset));
    const Id space(H5Dget_space(dataset));
    if (H5Tget_class(type) != H5T_COMPOUND || H5Sget_simple_extent_ndims(space) != 1)
      reject("it has no table " + key);
    const auto rows = static_cast<hsize_t>(H5Sget_simple_extent_npoints(space));
    constexpr hsize_t best_deflate_ratio = 1032;
    if (H5Tget_size(type) > max_row_bytes ||
        rows > H5Dget_storage_size(dataset) * best_deflate_ratio / H5Tget_size(type)) {
      reject(fmt::format("its table {} claims more than it holds", key));
    }
    return {std::move(dataset), std::move(type), rows};
  }

  /// Checks the chunks as they are stored, since to read their rows would take ten times as long.
  void verify_chunks(const std::string& key, hid_t dataset) const {
    const Id properties(H5Dget_create_plist(dataset));
    const int filters = H5Pget_nfilters(properties);
    hsize_t chunk = 0;
    if (filters < 1 || H5Pget_chunk(properties, 1, &chunk) != 1 ||
        H5Pget_filter2(properties, filters - 1, nullptr, nullptr, nullptr, 0, nullptr, nullptr) !=
            H5Z_FILTER_FLETCHER32)
      return;
    const hsize_t rows = H5Sget_simple_extent_npoints(Id(H5Dget_space(dataset)));
    std::vector<std::uint8_t> bytes;
    for (hsize_t first = 0; first < rows; first += chunk) {
      hsize_t size = 0;
      std::uint32_t skipped_filters = 0;
      checked(H5Dget_chunk_storage_size(dataset, &first, &size));
      if (size < 4 || size > max_text_bytes) reject(fmt::format("its table {} lacks rows", key));
      bytes.resize(size);
      checked(H5Dread_chunk(dataset, H5P_DEFAULT, &first, &skipped_filters, bytes.data()));
      if (fletcher32({bytes.data(), size - 4}) != boost::endian::load_little_u32(&bytes[size - 4]))
        reject(fmt::format("its table {} does not match its checksum", key));
    }
  }

  [[noreturn]] void reject(const std::string& problem) const {
    throw InputError(fmt::format("{} is damaged: {}", name, problem));
  }

  /// Writes a chunk. Only a table's last one may be short.
  void write(const std::string& key, Table& table, std::span<const std::uint8_t> rows) {
    const hsize_t count = rows.size() / table.places.size();
    if (!table.dataset) {
      table.chunk = std::max<hsize_t>(count, 1);
      const hsize_t unlimited = H5S_UNLIMITED;
      const Id properties = without_times(H5P_DATASET_CREATE);
      H5Pset_chunk(properties, 1, &table.chunk);
      H5Pset_shuffle(properties);
      H5Pset_deflate(properties, 1);
      H5Pset_fletcher32(properties);
      table.dataset.emplace(checked(
          H5Dcreate2(file, key.c_str(), row_type_of(table.columns, table.packed_size),
                     Id(H5Screate_simple(1, &count, &unlimited)), H5P_DEFAULT, properties, H5P_DEFAULT)));
    }
    if (count == 0) return;
    if (count < table.chunk) {
      table.waiting.resize(table.chunk * table.places.size());
      rows = table.waiting;
    }
    const hsize_t first = std::exchange(table.written, table.written + count);
    checked(H5Dset_extent(*table.dataset, &table.written));
    const std::span<const std::uint8_t> bytes = encoder.encode(rows, table.places);
    checked(H5Dwrite_chunk(*table.dataset, H5P_DEFAULT, 0, &first, bytes.size(), bytes.data()));
  }
};

File::File(File&&) noexcept = default;
File::~File() = default;

File::File(const std::filesystem::path& path, std::string name, const std::string& kind,
           std::int64_t version) {
  start_library();
  // From this version of the format on, headers and the index of chunks have checksums.
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
  Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, without_times(H5P_FILE_CREATE), access));
  impl_ = std::make_unique<Impl>(Impl{std::move(file), std::move(name), true});
  const auto set_text = [&](const char* key, const std::string& text) {
    impl_->set_attribute(impl_->file, key, text_type(text.size()), text.c_str());
  };
  set_text("format", std::string(format_prefix) + kind);
  set_text("dfsim_version", DFSIM_VERSION);
  impl_->set_attribute(impl_->file, "format_version", H5T_NATIVE_INT64, &version);
}

File::File(const std::filesystem::path& path) {
  start_library();
  if (access(path.c_str(), R_OK) != 0)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), errno_text()));
  if (!is_hdf5(path)) throw InputError(path.string() + " is not an HDF5 file");
  note_input(path);
  impl_ = std::make_unique<Impl>(
      Impl{Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)), path.string(), false});
  impl_->checked<hid_t>(impl_->file);
}

bool File::is_hdf5(const std::filesystem::path& path) {
  start_library();
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && H5Fis_hdf5(path.c_str()) > 0;
}

void File::close() {
  for (auto& [name, table] : impl_->tables) {
    impl_->write(name, table, table.waiting);
    impl_->checked(H5Dclose(table.dataset.value().release()));
  }
  impl_->checked(H5Fclose(impl_->file.release()));
}

std::string File::kind() const {
  std::string format(64, '\0');
  impl_->get_attribute(impl_->file, "format", text_type(format.size()), format.data());
  if (!format.starts_with(format_prefix) || !version()) return "";
  return text_of(format.data(), format.size()).substr(format_prefix.size());
}

std::optional<std::int64_t> File::version() const {
  std::int64_t version = 0;
  const bool given = impl_->get_attribute(impl_->file, "format_version", H5T_NATIVE_INT64, &version);
  return given ? std::optional(version) : std::nullopt;
}

void File::verify() const {
  std::vector<std::string> names;
  const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  impl_->checked(H5Literate(impl_->file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names));
  for (const std::string& name : names) {
    const Id object(impl_->checked(H5Oopen(impl_->file, name.c_str(), H5P_DEFAULT)));
    if (H5Iget_type(object) == H5I_DATASET && !read_text(name)) impl_->verify_chunks(name, object);
  }
}

void File::write_text(const std::string& name, const std::string& text) {
  const Id type = text_type(text.size());
  // A single value takes no filter. In its header it is under HDF5's checksum, but a long one has only ours.
  const Id properties = without_times(H5P_DATASET_CREATE);
  if (text.size() <= max_compact_bytes) H5Pset_layout(properties, H5D_COMPACT);
  Id dataset(H5Dcreate2(impl_->file, name.c_str(), type, Id(H5Screate(H5S_SCALAR)), H5P_DEFAULT, properties,
                        H5P_DEFAULT));
  const std::uint32_t crc = crc32_of(text);
  if (text.size() > max_compact_bytes) impl_->set_attribute(dataset, "crc32", H5T_NATIVE_UINT32, &crc);
  impl_->checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.c_str()));
  impl_->checked(H5Dclose(dataset.release()));
}

std::optional<std::string> File::read_text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const Id dataset(impl_->checked(H5Dopen2(impl_->file, name.c_str(), H5P_DEFAULT)));
  const Id type(H5Dget_type(dataset));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
      H5Tget_size(type) > max_text_bytes || H5Sget_simple_extent_npoints(Id(H5Dget_space(dataset))) != 1) {
    return std::nullopt;
  }
  std::string text(H5Tget_size(type), '\0');
  impl_->checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  std::uint32_t crc = 0;
  if (impl_->get_attribute(dataset, "crc32", H5T_NATIVE_UINT32, &crc) && crc != crc32_of(text))
    reject(fmt::format("its text {} does not match its checksum", name));
  return text_of(text.data(), text.size());
}

void File::append(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
                  const void* rows, std::size_t count) {
  Table& into = impl_->tables.try_emplace(table, columns, row_size).first->second;
  if (into.places.size() != row_size) throw RunError("the rows of table " + table + " differ in size");
  const std::size_t full = into.chunk * row_size;
  for (std::span rest(static_cast<const std::uint8_t*>(rows), count * row_size); !rest.empty();) {
    const auto taken = rest.first(std::min(rest.size(), full - into.waiting.size()));
    rest = rest.subspan(taken.size());
    into.waiting.insert(into.waiting.end(), taken.begin(), taken.end());
    if (into.waiting.size() < full) continue;
    impl_->write(table, into, into.waiting);
    into.waiting.clear();
  }
}

bool File::has(const std::string& name) const {
  return impl_->checked(H5Lexists(impl_->file, name.c_str(), H5P_DEFAULT)) > 0;
}

std::size_t File::rows(const std::string& table) const {
  return impl_->open_table(table).rows;
}

std::vector<Column> File::columns(const std::string& table) const {
  const auto stored = impl_->open_table(table);
  std::vector<Column> columns;
  std::size_t offset = 0;
  for (int member = 0; member < H5Tget_nmembers(stored.type); ++member) {
    const Id type(H5Tget_member_type(stored.type, member));
    const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(stored.type, member),
                                                               H5free_memory);
    Column column{name.get(), Column::Type::real, offset};
    if (H5Tget_class(type) == H5T_INTEGER) {
      column.type = Column::Type::int64;
    } else if (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0) {
      column.type = Column::Type::text;
      column.text_size = H5Tget_size(type);
    } else if (H5Tget_class(type) != H5T_FLOAT) {
      continue;
    }
    offset += column.size();
    columns.push_back(std::move(column));
  }
  return columns;
}

void File::read(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
                const std::function<void(const void*, std::size_t)>& visit) const {
  const auto stored = impl_->open_table(table);
  for (const Column& column : columns) {
    if (H5Tget_member_index(stored.type, column.name.c_str()) < 0)
      reject(fmt::format("its table {} has no column {}", table, column.name));
  }
  const Id row_type = row_type_of(columns, row_size);
  const Id in_file(H5Dget_space(stored.dataset));
  const hsize_t slice = std::clamp<hsize_t>(4 * chunk_bytes / row_size, 1, std::max<hsize_t>(stored.rows, 1));
  std::vector<std::byte> rows(slice * row_size);
  for (hsize_t first = 0; first < stored.rows; first += slice) {
    const hsize_t count = std::min(slice, stored.rows - first);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr);
    impl_->checked(H5Dread(stored.dataset, row_type, Id(H5Screate_simple(1, &count, nullptr)), in_file,
                           H5P_DEFAULT, rows.data()));
    visit(rows.data(), count);
  }
}

const std::string& File::name() const {
  return impl_->name;
}

void File::reject(const std::string& problem) const {
  impl_->reject(problem);
}

File open_stored(const std::filesystem::path& path, const std::string& kind, std::int64_t newest_version) {
  File file(path);
  const std::string found = file.kind();
  if (found != kind) {
    throw InputError(fmt::format("{} is {}, but not a dfsim {}", path.string(),
                                 found.empty() ? "an HDF5 file" : "a dfsim " + found, kind));
  }
  const std::int64_t version = file.version().value_or(0);
  if (version > newest_version) {
    throw InputError(fmt::format("{} is a {} of format {}, and this dfsim reads up to {}; use a newer one",
                                 path.string(), kind, version, newest_version));
  }
  file.verify();
  return file;
}

}  // namespace dfsim::hdf5
