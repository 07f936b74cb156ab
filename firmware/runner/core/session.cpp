#include "core/session.h"

#include <cstdio>
#include <optional>

#include "config.h"
#include "core/cortex_m.h"
#include "core/kernel.h"
#include "core/mailbox.h"
#include "core/time_base.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

// A digest of the ELF, which build-firmware fills in after the link.
extern "C" const char et_cm33_build_id[];
// Null unless the app links stdio.
extern "C" [[gnu::weak]] int fflush(FILE*);

namespace et_cm33 {
namespace {

constexpr uint32_t kConsoleVersion = 1;

std::optional<uint32_t> model_checksum;
bool a_check_failed;
Reported stack;

void report_usage() {
  const Lock lock(Shared::kConsole);
  report_model_usage();
  report_pool(stack, "stack", stack_used(), stack_size());
  if constexpr (kHasKernel) kernel::report_stacks();
}

// Text with no final newline is still in the library's buffer.
void flush_stdio() {
  if (!ET_CM33_RUNNER && fflush != nullptr) fflush(nullptr);
}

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
  start_time_base();
  Line line("boot");
  line.count("console", kConsoleVersion).field("build", et_cm33_build_id);
  line.field("board", ET_CM33_BOARD).send_record();

  mailbox::receive();
  line = Line("run");
  add_run_id(line.key("id"));
  line.send_record();
}

[[noreturn, gnu::always_inline]] inline void stop(const char* stage, const char* words,
                                                  uint32_t number, Report report) {
  // No other task may be in the middle of a line.
  const Lock lock(Shared::kConsole);
  if constexpr (kHasKernel) et_cm33_stop(stage, words, number, report);
  report(stage, words, number);
  __builtin_unreachable();
}

}  // namespace

Line error(const char* stage, uint32_t status) {
  Line line("error");
  line.field("stage", stage);
  if (status != 0) line.key("status").text("0x").hex(status, 2);
  add_instruction(line);
  line.text(": ");
  return line;
}

void fail(Line& error) {
  error.send_record();
  finish(false);
}

// Not inlined, so that its line is off the stack before the verdict's is built.
[[gnu::noinline]] static void send_error(const char* stage, const char* words, uint32_t status) {
  error(stage, status).text(words).send_record();
}

void fail(const char* stage, const char* words, uint32_t status) {
  stop(stage, words, status, [](const char* stage, const char* words, uint32_t status) {
    send_error(stage, words, status);
    finish(false);
  });
}

void report_model(size_t bytes, uint32_t checksum) {
  model_checksum = checksum;
  Line("model").count("bytes", bytes).key("crc32").hex(checksum).send_record();
}

// Not inlined, so that no two lines are on the stack at once.
[[gnu::noinline]] void report_pool(Reported& reported, const char* name, size_t used, size_t size) {
  if (size == 0 || !reported.update(used)) return;
  Line("pool").field("name", name).count("used", used).count("size", size).send_record();
}

[[gnu::weak]] void report_model_usage() {}
[[gnu::weak]] void add_instruction(Line&) {}

// Not inlined, so that its lines are not on the stack while usage is reported.
[[gnu::noinline]] static void send_verdict(bool passed) {
  if (dropped_lines() > 0) Line("dropped").count("lines", dropped_lines()).send_record();

  Line line("verdict", Priority::kVerdict);
  line.field("result", passed ? "pass" : "fail").field("build", et_cm33_build_id);
  add_run_id(line.key("run"));
  line.key("model");
  model_checksum ? line.hex(*model_checksum) : line.text("none");
  line.sum().send_record();
}

void finish(bool passed) {
  stop(nullptr, nullptr, passed, [](const char*, const char*, uint32_t passed) {
    report_usage();
    send_verdict(passed);
    sleep_forever();
  });
}

// An app may never return, so the host gets its figures ahead of each thing that it says.
extern "C" void et_cm33_report_usage() {
  if (!ET_CM33_RUNNER && mailbox::request() != nullptr) report_usage();
}

extern "C" void et_cm33_fail(const char* stage, const char* why) {
  stop(stage, why, 0, [](const char* stage, const char* why, uint32_t) {
    flush_stdio();
    fail(stage, why);
  });
}

extern "C" void et_cm33_check(const char* name, bool passed) {
  a_check_failed |= !passed;
  Line line("check", passed ? Priority::kDetail : Priority::kVital);
  line.field("name", name).field("result", passed ? "pass" : "fail").send_record();
}

extern "C" void et_cm33_exit(int status) {
  const bool passed = status == 0 && !a_check_failed;
  flush_stdio();
  if (passed) mailbox::send_reply();
  finish(passed);
}

}  // namespace et_cm33

// An emulator stops here to check the models.
[[gnu::noipa]] int main() { et_cm33_exit(app_main()); }
