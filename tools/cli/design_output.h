#pragma once

#include "studies/bench/bench.h"
#include "studies/result_table.h"

/// What the design commands print for a person.
namespace dfsim::cli {

/// With `all`, every row; else only those on the Pareto front, if they are few.
void print_sweep(const ResultTable& table, const Json& about, const std::vector<std::string>& more_columns,
                 bool all);
void print_search(const Json& found);
void print_sensitivity(const Json& ranked);
void print_bench(const Bench& done);

}  // namespace dfsim::cli
