// An emp-tool channel on a socket that is already connected. It buffers as emp::NetIO does, but
// never listens: NetIO takes connections on every interface.
#pragma once

#include <emp-tool/emp-tool.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace veilseq {

// Passes on the result of a system call that succeeded.
inline int checked(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

class SocketChannel : public emp::IOChannel<SocketChannel> {
 public:
  // Takes over the descriptor.
  explicit SocketChannel(int socket) : out_(checked(dup(socket), "dup"), "wb"), in_(socket, "rb") {
    std::signal(SIGPIPE, SIG_IGN);
  }

  void send_data_internal(const void* data, size_t size) {
    if (std::fwrite(data, 1, size, out_.file.get()) != size) peer_lost();
    has_unsent_ = true;
  }

  void recv_data_internal(void* data, size_t size) {
    if (has_unsent_) flush();
    if (std::fread(data, 1, size, in_.file.get()) != size) peer_lost();
  }

  void flush() {
    if (std::fflush(out_.file.get()) != 0) peer_lost();
    has_unsent_ = false;
  }

 private:
  struct Stream {
    Stream(int descriptor, const char* mode) : file(fdopen(descriptor, mode), std::fclose) {
      if (!file) checked(-1, "fdopen");
      std::setvbuf(file.get(), buffer.data(), _IOFBF, buffer.size());
    }

    std::vector<char> buffer = std::vector<char>(emp::NETWORK_BUFFER_SIZE);
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
  };

  [[noreturn]] static void peer_lost() { throw std::runtime_error("the other party has gone"); }

  Stream out_;
  Stream in_;
  bool has_unsent_ = false;
};

}  // namespace veilseq
