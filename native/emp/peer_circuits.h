// String metrics as Boolean circuits on emp-sh2pc: what veilseq is measured against. Each is
// written to be as cheap as we know how, apart from `textbook`. Gate counts are ANDs for a cell.
#pragma once

#include <emp-sh2pc/emp-sh2pc.h>

#include <array>
#include <cstddef>
#include <vector>

namespace veilseq::peer {

using emp::Bit;

// Least significant bit first. emp::Integer would allocate for every operation.
template <size_t Width>
using Number = std::array<Bit, Width>;
using Base = Number<2>;
using Sequence = std::vector<Base>;

template <size_t Width>
Number<Width> number(size_t value) {
  Number<Width> bits;
  for (size_t k = 0; k < Width; ++k) bits[k] = Bit((value >> k & 1) != 0, emp::PUBLIC);
  return bits;
}

inline Bit differ(const Base& a, const Base& b) { return (a[0] ^ b[0]) | (a[1] ^ b[1]); }

// The borrow out of one column of a - b.
inline Bit borrows(const Bit& a, const Bit& b, const Bit& borrow) {
  return ((a ^ borrow) & (b ^ borrow)) ^ b;
}

template <size_t Width>
Bit is_less(const Number<Width>& a, const Number<Width>& b) {
  Bit borrow = (a[0] & b[0]) ^ b[0];
  for (size_t k = 1; k < Width; ++k) borrow = borrows(a[k], b[k], borrow);
  return borrow;
}

template <size_t Width>
void replace_if(const Bit& condition, Number<Width>& value, const Number<Width>& other) {
  for (size_t k = 0; k < Width; ++k) value[k] = value[k].select(condition, other[k]);
}

// For a >= b, so the last column needs no borrow.
template <size_t Width>
Number<Width> subtract(const Number<Width>& a, const Number<Width>& b) {
  Number<Width> difference;
  difference[0] = a[0] ^ b[0];
  Bit borrow = (a[0] & b[0]) ^ b[0];
  for (size_t k = 1; k < Width; ++k) {
    difference[k] = a[k] ^ b[k] ^ borrow;
    if (k + 1 < Width) borrow = borrows(a[k], b[k], borrow);
  }
  return difference;
}

template <size_t Width>
int open_total(const std::vector<Number<Width>>& numbers) {
  const emp::Integer zero(32, 0, emp::PUBLIC);
  emp::Integer total = zero;
  for (const Number<Width>& bits : numbers) {
    emp::Integer term = zero;
    std::copy(bits.begin(), bits.end(), term.bits.begin());
    total = total + term;
  }
  return total.reveal<int32_t>(emp::PUBLIC);
}

constexpr size_t kTextbookBits = 12;

// Edit distance with a whole distance in each cell (Huang, Evans, Katz and Malka, 2011): 62 gates.
inline int textbook_distance(const Sequence& reference, const Sequence& query) {
  using Distance = Number<kTextbookBits>;
  std::vector<Distance> above;
  for (size_t j = 1; j <= query.size(); ++j) above.push_back(number<kTextbookBits>(j));
  for (size_t i = 0; i < reference.size(); ++i) {
    Distance corner = number<kTextbookBits>(i);
    Distance cell = number<kTextbookBits>(i + 1);
    for (size_t j = 0; j < query.size(); ++j) {
      replace_if(is_less(above[j], cell), cell, above[j]);
      const Bit by_indel = is_less(cell, corner);
      replace_if(by_indel, corner, cell);
      Bit carry = by_indel | differ(reference[i], query[j]);
      for (size_t k = 0; k < kTextbookBits; ++k) {
        cell[k] = corner[k] ^ carry;
        carry = corner[k] & carry;
      }
      corner = above[j];
      above[j] = cell;
    }
  }
  return open_total<kTextbookBits>({above.back()});
}

// A difference of neighbouring edit distances: +1, -1, or neither.
struct Step {
  Bit rises;
  Bit falls;
};

// The step that leaves a cell, given the one that entered it on the other axis.
inline Step step_across(const Bit& equals_corner, const Step& other) {
  const Bit falls = equals_corner & other.rises;
  return {!(equals_corner ^ other.rises ^ other.falls ^ falls), falls};
}

// Edit distance on differences (Myers, 1999): 5 gates.
inline int edit_distance(const Sequence& reference, const Sequence& query) {
  const Step border{Bit(true, emp::PUBLIC), Bit(false, emp::PUBLIC)};
  std::vector<Step> along(query.size(), border);
  for (const Base& base : reference) {
    Step down = border;
    for (size_t j = 0; j < query.size(); ++j) {
      const Step top = along[j];
      const Bit equals_corner = (!differ(base, query[j])) | top.falls | down.falls;
      along[j] = step_across(equals_corner, down);
      down = step_across(equals_corner, top);
    }
  }
  std::vector<Number<1>> rises, falls;
  for (const Step& step : along) {
    rises.push_back({step.rises});
    falls.push_back({step.falls});
  }
  const int risen = open_total(rises);
  return static_cast<int>(reference.size()) + risen - open_total(falls);
}

// 3 gates.
inline int lcs_length(const Sequence& reference, const Sequence& query) {
  std::vector<Number<1>> along(query.size(), number<1>(0));
  for (const Base& base : reference) {
    Bit down(false, emp::PUBLIC);
    for (size_t j = 0; j < query.size(); ++j) {
      const Bit top = along[j][0];
      const Bit grows = (!differ(base, query[j])) | top | down;
      along[j][0] = grows ^ down;
      down = grows ^ top;
    }
  }
  return open_total(along);
}

// The best total gain of an alignment, on differences: 6 * Width - 2 gates, and those of gain(i,
// j).
template <size_t Width, class Gain>
int best_gain(size_t rows, size_t columns, Gain gain) {
  std::vector<Number<Width>> along(columns, number<Width>(0));
  for (size_t i = 0; i < rows; ++i) {
    Number<Width> down = number<Width>(0);
    for (size_t j = 0; j < columns; ++j) {
      const Number<Width> top = along[j];
      Number<Width> growth = gain(i, j);
      replace_if(is_less(growth, top), growth, top);
      replace_if(is_less(growth, down), growth, down);
      along[j] = subtract(growth, down);
      down = subtract(growth, top);
    }
  }
  return open_total(along);
}

// Indels cost 5 and a substitution 1, so a cell gains 9 or 10: 23 gates.
inline int weighted_gain(const Sequence& reference, const Sequence& query) {
  const Number<4> eight = number<4>(8);
  return best_gain<4>(reference.size(), query.size(), [&](size_t i, size_t j) {
    const Bit mismatch = differ(reference[i], query[j]);
    return Number<4>{mismatch, !mismatch, eight[2], eight[3]};
  });
}

// A match of base b weighs b + 1: 21 gates.
inline int hcs_weight(const Sequence& reference, const Sequence& query) {
  return best_gain<3>(reference.size(), query.size(), [&](size_t i, size_t j) {
    const auto& [low, high] = reference[i];
    const Bit match = !differ(reference[i], query[j]);
    return Number<3>{match & !low, match & (low ^ high), match & low & high};
  });
}

// What a reference's base gains against each of the four bases, less 8.
using GainRow = std::array<Number<3>, 4>;

// Any table of gains from 8 to 15, whose rows the garbler gives in place of its bases: 31 gates.
inline int table_gain(std::vector<GainRow> rows, const Sequence& query) {
  // As coefficients of 1, low, high and low * high, which spares each cell the XORs of a selection.
  for (GainRow& row : rows) {
    for (size_t k = 0; k < 3; ++k) {
      row[3][k] ^= row[2][k];
      row[2][k] ^= row[0][k];
      row[1][k] ^= row[0][k];
      row[3][k] ^= row[1][k];
    }
  }
  const Number<4> eight = number<4>(8);
  return best_gain<4>(rows.size(), query.size(), [&](size_t i, size_t j) {
    const auto& [low, high] = query[j];
    const auto& [constant, by_low, by_high, by_both] = rows[i];
    Number<4> gain = eight;
    for (size_t k = 0; k < 3; ++k) {
      gain[k] = constant[k] ^ (low & by_low[k]) ^ (high & (by_high[k] ^ (low & by_both[k])));
    }
    return gain;
  });
}

}  // namespace veilseq::peer
