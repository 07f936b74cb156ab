// Validates the model, runs one inference and reports it.
#include <cstring>

#include "config.h"
#include "core/crc32.h"
#include "core/mailbox.h"
#include "core/session.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "model/engine.h"
#include "model/pte.h"

#ifndef ET_CM33_MODEL_ADDRESS
extern "C" const uint8_t et_cm33_model[];
#endif

namespace et_cm33 {
namespace {

constexpr size_t kPreviewedOutputs = 4;

// ExecuTorch's codes, for the failures that the runner finds before it does.
constexpr engine::Status kInvalidArgument = 0x12;
constexpr engine::Status kOperatorMissing = 0x14;
constexpr engine::Status kNotFound = 0x20;
constexpr engine::Status kInvalidProgram = 0x23;

struct Model {
  const uint8_t* data;
  size_t bytes;
};

// With no request, a model in memory has no known length and may fill its area.
Model find_model() {
  const mailbox::Header* request = mailbox::request();
  const bool is_expected = request != nullptr && request->model_bytes != 0;
#ifdef ET_CM33_MODEL_ADDRESS
  const Model model{reinterpret_cast<const uint8_t*>(ET_CM33_MODEL_ADDRESS),
                    is_expected ? request->model_bytes : ET_CM33_MODEL_BYTES};
  if (model.bytes > ET_CM33_MODEL_BYTES) {
    fail(error("model")
             .text("the model is larger than its area of ")
             .number(ET_CM33_MODEL_BYTES)
             .text(" bytes"));
  }
  board_cache_invalidate(model.data, model.bytes);
  if (!is_expected) return model;
#else
  const Model model{et_cm33_model, ET_CM33_MODEL_BYTES};
#endif
  const uint32_t checksum = crc32(model.data, model.bytes);
  report_model(model.bytes, checksum);
  if (is_expected && (model.bytes != request->model_bytes || checksum != request->model_crc32)) {
    fail("model", "the model on the board is not the one that the host expects");
  }
  return model;
}

void validate(const Model& model, const Pte& pte) {
  if (!pte.has_identifier()) {
    Line line = error("model", kInvalidProgram);
    line.text("there is no ExecuTorch program (ET12) at 0x");
    fail(line.hex(reinterpret_cast<uintptr_t>(model.data)));
  }
  if (pte.declared_bytes() > model.bytes) {
    Line line = error("model", kInvalidProgram);
    line.text("the model is truncated: ").number(model.bytes).text(" of ");
    fail(line.number(pte.declared_bytes()).text(" bytes"));
  }
}

Pte::Offset choose_method(const Pte& pte) {
  if (pte.method(0) == 0) fail("model", "the model is truncated or corrupt", kInvalidProgram);
  const mailbox::Header* request = mailbox::request();
  const Pte::Offset method = pte.method(request ? request->method : mailbox::kDefaultMethod);
  if (method == 0) fail("method", "the model has no such method", kInvalidArgument);
  return method;
}

// Not inlined, so that its buffers are off the stack during inference. Likewise below.
[[gnu::noinline]] void require_kernels(const Pte& pte, Pte::Offset method) {
  char name[100];
  for (uint32_t index = 0; pte.operator_name(method, index, name, sizeof name); ++index) {
    if (*name == '\0') fail("model", "the model is truncated or corrupt", kInvalidProgram);
    if (engine::has_operator(name)) continue;
    fail(error("method", kOperatorMissing).text("the firmware lacks the operator ").text(name));
  }
  for (uint32_t index = 0; const char* id = pte.delegate_id(method, index); ++index) {
    if (engine::has_delegate(id)) continue;
    fail(error("method", kNotFound).text("the firmware lacks the delegate ").text(id));
  }
}

[[gnu::noinline]] void load() {
  const Model model = find_model();
  const Pte pte(model.data, model.bytes);
  validate(model, pte);
  const Pte::Offset method = choose_method(pte);
  require_kernels(pte, method);

#if ET_CM33_NPU
  // A firmware for several models need not depend on the NPU for those that do not use it.
  if (pte.delegate_id(method, 0) != nullptr) {
    if (const char* problem = board_npu_init()) fail("npu", problem);
  }
#endif

  if (const engine::Status status = engine::load_program(model.data, model.bytes)) {
    fail("program", "ExecuTorch cannot load the program", status);
  }
  Pool& large = planned_pool.size() > 0 ? planned_pool : method_pool;
  Pool& planned = pte.planned_bytes(method) > ET_CM33_PLANNED_ABOVE ? large : method_pool;
  if (const engine::Status status = engine::load_method(pte.method_name(method), planned, large)) {
    fail(error("method", status).text("ExecuTorch cannot load ").text(pte.method_name(method)));
  }
}

[[gnu::noinline]] void set_inputs() {
  const uint32_t given = mailbox::request() ? mailbox::request()->tensor_count : 0;
  if (given != 0 && given != engine::input_count()) {
    Line line = error("inputs", kInvalidArgument);
    fail(line.text("the model takes ")
             .number(engine::input_count())
             .text(" inputs, not ")
             .number(given));
  }
  for (size_t index = 0; index < engine::input_count(); ++index) {
    const Tensor input = engine::input(index);
    if (given == 0) {
      if (!fill_with_ones(input)) fail("inputs", "an input's dtype has no 1: give the inputs");
      continue;
    }
    size_t bytes = 0;
    const uint8_t* data = mailbox::next_input(bytes);
    if (bytes != input.bytes) {
      Line line = error("inputs", kInvalidArgument);
      line.text("input ").number(index).text(" takes ").number(input.bytes);
      fail(line.text(" bytes, not ").number(bytes));
    }
    std::memcpy(input.data, data, bytes);
  }
}

[[gnu::noinline]] void report(uint64_t cycles) {
  Line("time").count("cycles", cycles).count("hz", board_cpu_hz()).send();
  for (size_t index = 0, count = engine::output_count(); index < count; ++index) {
    const Tensor output = engine::output(index);
    const auto dtype = static_cast<uint32_t>(output.dtype);
    mailbox::add_output(dtype, output.data, output.bytes);
    if (index >= kPreviewedOutputs) continue;
    Line line("output", Priority::kDetail);
    line.count("index", index).count("dtype", dtype).count("bytes", output.bytes);
    add_preview(line, output);
    line.send();
  }
}

}  // namespace
}  // namespace et_cm33

int app_main() {
  using namespace et_cm33;
  load();
  set_inputs();
  const uint64_t start = et_cm33_cycles();
  if (const engine::Status status = engine::execute())
    fail("execute", "the inference failed", status);
  report(et_cm33_cycles() - start);
  return 0;
}
