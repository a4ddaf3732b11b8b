#include "sim/trace/hdf5.h"

#include <fmt/format.h>
#include <hdf5.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "sim/trace/chunk.h"

namespace dfsim::hdf5 {
namespace {

constexpr std::size_t chunk_bytes = 1 << 18;
constexpr std::size_t max_row_bytes = 1 << 24;
constexpr std::string_view format_prefix = "dfsim ";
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

Id row_type_of(const std::vector<Column>& columns, std::size_t row_size) {
  Id type(H5Tcreate(H5T_COMPOUND, row_size));
  for (const Column& column : columns) H5Tinsert(*type, column.name.c_str(), column.offset, *type_of(column));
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
  std::vector<int> places;      ///< In the file's row, of each byte of a row in memory.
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

  /// Writes a chunk. Only a table's last one may be short.
  void write(const std::string& key, Table& table, std::span<const std::uint8_t> rows) {
    const hsize_t count = rows.size() / table.places.size();
    if (!table.dataset) {
      table.chunk = std::max<hsize_t>(count, 1);
      const hsize_t unlimited = H5S_UNLIMITED;
      const Id properties = without_times(H5P_DATASET_CREATE);
      H5Pset_chunk(*properties, 1, &table.chunk);
      H5Pset_shuffle(*properties);
      H5Pset_deflate(*properties, 1);
      table.dataset.emplace(checked(
          H5Dcreate2(*file, key.c_str(), *row_type_of(table.columns, table.packed_size),
                     *Id(H5Screate_simple(1, &count, &unlimited)), H5P_DEFAULT, *properties, H5P_DEFAULT)));
    }
    if (count == 0) return;
    if (count < table.chunk) {
      table.waiting.resize(table.chunk * table.places.size());
      rows = table.waiting;
    }
    const hsize_t first = std::exchange(table.written, table.written + count);
    checked(H5Dset_extent(**table.dataset, &table.written));
    const std::span<const std::uint8_t> bytes = encoder.encode(rows, table.places);
    checked(H5Dwrite_chunk(**table.dataset, H5P_DEFAULT, 0, &first, bytes.size(), bytes.data()));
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
  if (access(path.c_str(), R_OK) != 0)
    throw InputError(
        fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  if (!is_hdf5(path)) throw InputError(path.string() + " is not an HDF5 file");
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
  for (auto& [name, table] : impl_->tables) {
    impl_->write(name, table, table.waiting);
    impl_->checked(H5Dclose(table.dataset->release()));
  }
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
  return text_of(text.data(), text.size());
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
  if (!has(name)) return std::nullopt;
  const Id dataset(impl_->checked(H5Dopen2(*impl_->file, name.c_str(), H5P_DEFAULT)));
  const Id type(H5Dget_type(*dataset));
  if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0 ||
      H5Tget_size(*type) > max_text_bytes || H5Sget_simple_extent_npoints(*Id(H5Dget_space(*dataset))) != 1) {
    return std::nullopt;
  }
  std::string text(H5Tget_size(*type), '\0');
  impl_->checked(H5Dread(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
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
  return impl_->checked(H5Lexists(*impl_->file, name.c_str(), H5P_DEFAULT)) > 0;
}

namespace {

struct StoredTable {
  Id dataset;
  Id type;
  hsize_t rows;
};

StoredTable open_table(const File& file, hid_t id, const std::string& name) {
  Id dataset(H5Dopen2(id, name.c_str(), H5P_DEFAULT));
  Id type(H5Dget_type(*dataset));
  const Id space(H5Dget_space(*dataset));
  if (H5Tget_class(*type) != H5T_COMPOUND || H5Sget_simple_extent_ndims(*space) != 1)
    file.reject("it has no table " + name);
  const auto rows = static_cast<hsize_t>(H5Sget_simple_extent_npoints(*space));
  constexpr hsize_t best_deflate_ratio = 1032;
  if (H5Tget_size(*type) > max_row_bytes ||
      rows > H5Dget_storage_size(*dataset) * best_deflate_ratio / H5Tget_size(*type)) {
    file.reject(fmt::format("its table {} claims more than it holds", name));
  }
  return {std::move(dataset), std::move(type), rows};
}

}  // namespace

std::size_t File::rows(const std::string& table) const {
  return open_table(*this, *impl_->file, table).rows;
}

std::vector<Column> File::columns(const std::string& table) const {
  const StoredTable stored = open_table(*this, *impl_->file, table);
  std::vector<Column> columns;
  std::size_t offset = 0;
  for (int member = 0; member < H5Tget_nmembers(*stored.type); ++member) {
    const Id type(H5Tget_member_type(*stored.type, member));
    const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(*stored.type, member),
                                                               H5free_memory);
    Column column{name.get(), Column::Type::real, offset};
    if (H5Tget_class(*type) == H5T_INTEGER) {
      column.type = Column::Type::int64;
    } else if (H5Tget_class(*type) == H5T_STRING && H5Tis_variable_str(*type) == 0) {
      column.type = Column::Type::text;
      column.text_size = H5Tget_size(*type);
    } else if (H5Tget_class(*type) != H5T_FLOAT) {
      continue;
    }
    offset += column.size();
    columns.push_back(std::move(column));
  }
  return columns;
}

void File::read(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
                const std::function<void(const void*, std::size_t)>& visit) const {
  const StoredTable stored = open_table(*this, *impl_->file, table);
  for (const Column& column : columns) {
    if (H5Tget_member_index(*stored.type, column.name.c_str()) < 0)
      reject(fmt::format("its table {} has no column {}", table, column.name));
  }
  const Id row_type = row_type_of(columns, row_size);
  const Id in_file(H5Dget_space(*stored.dataset));
  const hsize_t slice = std::clamp<hsize_t>(4 * chunk_bytes / row_size, 1, std::max<hsize_t>(stored.rows, 1));
  std::vector<std::byte> rows(slice * row_size);
  for (hsize_t first = 0; first < stored.rows; first += slice) {
    const hsize_t count = std::min(slice, stored.rows - first);
    H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr);
    impl_->checked(H5Dread(*stored.dataset, *row_type, *Id(H5Screate_simple(1, &count, nullptr)), *in_file,
                           H5P_DEFAULT, rows.data()));
    visit(rows.data(), count);
  }
}

const std::string& File::name() const {
  return impl_->name;
}

void File::reject(const std::string& problem) const {
  throw InputError(fmt::format("{} is damaged: {}", name(), problem));
}

File create_stored(const std::filesystem::path& path, std::string name, const std::string& kind,
                   std::int64_t version) {
  File file = File::create(path, std::move(name));
  file.set_attribute("format", std::string(format_prefix) + kind);
  file.set_attribute("format_version", version);
  file.set_attribute("dfsim_version", DFSIM_VERSION);
  return file;
}

std::string kind_of(const File& file) {
  const std::string format = file.text_attribute("format").value_or("");
  const bool ours = format.starts_with(format_prefix) && file.integer_attribute("format_version");
  return ours ? format.substr(format_prefix.size()) : "";
}

File open_stored(const std::filesystem::path& path, const std::string& kind, std::int64_t newest_version) {
  File file = File::open(path);
  const std::string found = kind_of(file);
  if (found != kind) {
    throw InputError(fmt::format("{} is {}, but not a dfsim {}", path.string(),
                                 found.empty() ? "an HDF5 file" : "a dfsim " + found, kind));
  }
  const std::int64_t version = file.integer_attribute("format_version").value_or(0);
  if (version > newest_version) {
    throw InputError(fmt::format("{} is a {} of format {}, and this dfsim reads up to {}; use a newer one",
                                 path.string(), kind, version, newest_version));
  }
  return file;
}

}  // namespace dfsim::hdf5
