#include "core/session.h"

#include <optional>

#include "config.h"
#include "core/cortex_m.h"
#include "core/mailbox.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

// A digest of the ELF, which build-firmware fills in after the link.
extern "C" const char et_cm33_build_id[];

namespace et_cm33 {
namespace {

constexpr uint32_t kConsoleVersion = 1;

std::optional<uint32_t> model_checksum;
bool a_check_failed;

void add_run_id(Line& line) {
  if (const mailbox::Header* request = mailbox::request()) {
    line.hex_bytes(request->run_id, sizeof request->run_id);
  } else {
    line.text("none");
  }
}

// Kernels register in constructors, and a failure there needs the console and the run id too.
[[gnu::constructor(101)]] void boot() {
  guard_stack();
  board_init();
  start_cycle_counter();
  Line line("boot");
  line.count("console", kConsoleVersion).field("build", et_cm33_build_id);
  line.field("board", ET_CM33_BOARD).send();

  mailbox::receive();
  line = Line("run");
  add_run_id(line.key("id"));
  line.send();
}

}  // namespace

Line error(const char* stage, uint32_t status) {
  Line line("error");
  line.field("stage", stage);
  if (status != 0) line.key("status").text("0x").hex(status, 2);
  line.text(": ");
  return line;
}

void fail(Line& error) {
  error.send();
  finish(false);
}

void fail(const char* stage, const char* words, uint32_t status) {
  fail(error(stage, status).text(words));
}

void report_model(size_t bytes, uint32_t checksum) {
  model_checksum = checksum;
  Line("model").count("bytes", bytes).key("crc32").hex(checksum).send();
}

void report_pool(const char* name, size_t used, size_t size) {
  Line("pool").field("name", name).count("used", used).count("size", size).send();
}

[[gnu::weak]] void report_pools() {}

void finish(bool passed) {
  report_pools();
  report_pool("stack", stack_used(), stack_size());
  if (dropped_lines() > 0) Line("dropped").count("lines", dropped_lines()).send();

  Line line("verdict", Priority::kVerdict);
  line.field("result", passed ? "pass" : "fail").field("build", et_cm33_build_id);
  add_run_id(line.key("run"));
  line.key("model");
  model_checksum ? line.hex(*model_checksum) : line.text("none");
  line.sum().send();
  sleep_forever();
}

extern "C" void et_cm33_fail(const char* stage, const char* why) { fail(stage, why); }

extern "C" void et_cm33_check(const char* name, bool passed) {
  a_check_failed |= !passed;
  Line line("check", passed ? Priority::kDetail : Priority::kVital);
  line.field("name", name).field("result", passed ? "pass" : "fail").send();
}

}  // namespace et_cm33

int main() {
  using namespace et_cm33;
  const bool passed = app_main() == 0 && !a_check_failed;
  if (passed) mailbox::send_reply();
  finish(passed);
}
