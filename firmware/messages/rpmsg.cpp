// Messages over RPMsg. Linux's rpmsg_char driver shows the endpoint as /dev/rpmsgN.
#include <cstring>

#include "core/cortex_m.h"
#include "rpmsg_lite.h"
#include "rpmsg_ns.h"
#include "transport.h"

#ifndef RPMSG_INTERRUPT
#define RPMSG_INTERRUPT ET_CM33_POLLED
#endif

namespace et_cm33::messages {
namespace {

// The name that rpmsg_char binds to.
constexpr char kChannel[] = "rpmsg-raw";
constexpr uint32_t kOwnAddress = 30;
// The resource table's first virtio device.
constexpr uint32_t kLink = 0;

rpmsg_lite_instance instance;
rpmsg_lite_ept_static_context endpoint_context;
rpmsg_lite_endpoint* endpoint;
bool is_announced;
// Linux numbers its endpoints from here, so a reader need not write first. A message corrects it.
volatile uint32_t host_address = 1024;

// Messages stay in Linux's buffers until the app takes them, so there are never more than those.
struct Held {
  void* data;
  uint32_t bytes;
} held[RL_BUFFER_COUNT];
volatile uint32_t arrived;
uint32_t taken;

et_cm33_event_t arrival = {RPMSG_INTERRUPT};
// Linux has set up its rings, or has given a buffer back.
et_cm33_event_t room = {RPMSG_INTERRUPT};

// The library tells its environment of each such kick. messages.cmake leads that call here.
extern "C" void __wrap_env_tx_callback(uint32_t) { et_cm33_signal(&room); }

int32_t hold(void* data, uint32_t bytes, uint32_t from, void*) {
  host_address = from;
  if (bytes == 0) return RL_RELEASE;
  held[arrived % RL_BUFFER_COUNT] = {data, bytes};
  arrived = arrived + 1;
  et_cm33_signal(&arrival);
  return RL_HOLD;
}

vring ring(uint32_t index) {
  vring result;
  vring_init(&result, RL_BUFFER_COUNT,
             reinterpret_cast<uint8_t*>(ET_CM33_RINGS_ADDRESS + index * VRING_SIZE), VRING_ALIGN);
  return result;
}

// A kick that the previous firmware never took may still wait, and Linux clears the rings only some
// time after the start. Until then they must offer nothing.
void forget_earlier_run() {
  if (ring(0).used->idx == 0) return;
  for (uint32_t index = 0; index < 2; ++index) ring(index).avail->idx = 0;
}

// Linux's first kick says that its rings are ready. It waits in the messaging unit until now.
[[gnu::constructor(102)]] void start() {
  forget_earlier_run();
  rpmsg_lite_remote_init(reinterpret_cast<void*>(ET_CM33_RINGS_ADDRESS), kLink, RL_NO_FLAGS,
                         &instance);
  endpoint = rpmsg_lite_create_ept(&instance, kOwnAddress, hold, nullptr, &endpoint_context);
  // FreeRTOS masks the less urgent ones from the first task's creation until its scheduler starts.
  if (kHasKernel && RPMSG_INTERRUPT != ET_CM33_POLLED) interrupt_priority(RPMSG_INTERRUPT) = 0;
}

bool is_link_up() {
  const volatile uint16_t& offered = ring(0).avail->idx;
  return rpmsg_lite_is_link_up(&instance) && offered >= RL_BUFFER_COUNT;
}

bool announce(const Deadline& deadline) {
  if (is_announced || !deadline.wait_until(room, [] { return is_link_up(); })) return is_announced;
  const Lock lock(Shared::kMessages);
  if (!is_announced)
    is_announced = rpmsg_ns_announce(&instance, endpoint, kChannel, RL_NS_CREATE) == RL_SUCCESS;
  return is_announced;
}

}  // namespace

extern "C" bool et_cm33_send(const void* data, size_t bytes, uint32_t timeout_ms) {
  prepare_to_send(bytes);
  const Deadline deadline(timeout_ms);
  void* buffer = nullptr;
  const auto has_buffer = [&buffer] {
    uint32_t capacity;
    buffer = rpmsg_lite_alloc_tx_buffer(&instance, &capacity, RL_DONT_BLOCK);
    return buffer != nullptr;
  };
  if (!announce(deadline) || !deadline.wait_until(room, has_buffer)) return false;
  std::memcpy(buffer, data, bytes);
  const Lock lock(Shared::kMessages);
  return rpmsg_lite_send_nocopy(&instance, endpoint, host_address, buffer, bytes) == RL_SUCCESS;
}

extern "C" size_t et_cm33_receive(void* buffer, size_t capacity, uint32_t timeout_ms) {
  const Deadline deadline(timeout_ms);
  Held message;
  const auto takes_one = [&message] {
    if (taken == arrived) return false;
    message = held[taken++ % RL_BUFFER_COUNT];
    return true;
  };
  if (!announce(deadline) || !deadline.wait_until(arrival, takes_one)) return 0;
  require_room(message.bytes, capacity);
  std::memcpy(buffer, message.data, message.bytes);
  // The interrupt gives buffers back too, and the library locks nothing.
  const MaskedInterrupts masked;
  rpmsg_lite_release_rx_buffer(&instance, message.data);
  return message.bytes;
}

}  // namespace et_cm33::messages
