// The runner: an app that serves the host's requests with any model, and reports each inference.
#include <cstring>

#include "config.h"
#include "core/crc32.h"
#include "core/mailbox.h"
#include "core/session.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "et_cm33/model.h"
#include "model/failure.h"
#include "program/tensor_values.h"

#ifndef ET_CM33_MODEL_ADDRESS
extern "C" const uint8_t et_cm33_model[];
#endif

namespace et_cm33 {
namespace {

constexpr size_t kPreviewedOutputs = 4;
static_assert(mailbox::kDefaultMethod == ET_CM33_MAIN_METHOD);

et_cm33_model_t model;

// Not inlined, so that its buffers are off the stack during inference. Likewise below.
[[gnu::noinline]] void find_model() {
  const mailbox::Header* request = mailbox::request();
  const bool is_expected = request != nullptr && request->model_bytes != 0;
  model.method = request != nullptr ? request->method : ET_CM33_MAIN_METHOD;
  model.bytes = ET_CM33_MODEL_BYTES;
#ifdef ET_CM33_MODEL_ADDRESS
  model.data = reinterpret_cast<const uint8_t*>(ET_CM33_MODEL_ADDRESS);
  // With no request, a model in memory has no known length and may fill its area.
  if (!is_expected) return;
  if (request->model_bytes > model.bytes) {
    Line line = error("model");
    fail(line.text("the model is larger than its area of ").number(model.bytes).text(" bytes"));
  }
  model.bytes = request->model_bytes;
  board_cache_invalidate(model.data, model.bytes);
#else
  model.data = et_cm33_model;
#endif
  const uint32_t checksum = crc32(model.data, model.bytes);
  report_model(model.bytes, checksum);
  if (is_expected && (model.bytes != request->model_bytes || checksum != request->model_crc32)) {
    fail("model", "the model on the board is not the one that the host expects");
  }
}

[[gnu::noinline]] void set_inputs() {
  const mailbox::Header* request = mailbox::request();
  if (request != nullptr && (request->flags & mailbox::kResetState)) et_cm33_model_reset(&model);
  const uint32_t given = request != nullptr ? request->tensor_count : 0;
  const size_t count = et_cm33_model_input_count(&model);
  if (given != 0 && given != count) {
    Line line = error("inputs", kInvalidArgument);
    fail(line.text("the model takes ").number(count).text(" inputs, not ").number(given));
  }
  for (size_t index = 0; index < count; ++index) {
    const et_cm33_tensor_t input = et_cm33_model_input(&model, index);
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

[[gnu::noinline]] void report_outputs(size_t previewed) {
  for (size_t index = 0, count = et_cm33_model_output_count(&model); index < count; ++index) {
    const et_cm33_tensor_t output = et_cm33_model_output(&model, index);
    mailbox::add_output(output.dtype, output.data, output.bytes);
    if (index >= previewed) continue;
    Line line("output", Priority::kDetail);
    line.count("index", index).count("dtype", output.dtype).count("bytes", output.bytes);
    add_preview(line, output);
    line.send();
  }
}

}  // namespace
}  // namespace et_cm33

int app_main() {
  using namespace et_cm33;
  find_model();
  if (!et_cm33_model_load(&model)) et_cm33_model_fail();
  size_t previewed = kPreviewedOutputs;
  do {
    set_inputs();
    if (!et_cm33_model_run(&model)) et_cm33_model_fail();
    report_outputs(std::exchange(previewed, 0));
  } while (mailbox::advance());
  return 0;
}
