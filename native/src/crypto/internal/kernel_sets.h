#pragma once

#include "crypto/kernels.h"

namespace veilseq::internal {

extern const Kernels kAesNi;
extern const Kernels kVaes256;
extern const Kernels kVaes512;
extern const Kernels kArmV8;

}  // namespace veilseq::internal
