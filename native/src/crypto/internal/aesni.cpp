#include "crypto/internal/kernel_sets.h"
#include "crypto/internal/x86.h"

namespace veilseq::internal {

constinit const Kernels kAesNi = make_kernels<X86<Ops128>, X86<Ops128>>("aes-ni");

}  // namespace veilseq::internal
