#pragma once

// Each family says how transformers runs it. A key that config.json leaves out takes transformers' default.

#include "compiler/families/decoder.h"

namespace linnet {

void describe_llama(GraphBuilder& builder);
void describe_mistral(GraphBuilder& builder);
void describe_qwen2(GraphBuilder& builder);
void describe_qwen3(GraphBuilder& builder);
void describe_qwen3_5(GraphBuilder& builder);
void describe_gemma2(GraphBuilder& builder);
void describe_gemma3(GraphBuilder& builder);
void describe_gemma4(GraphBuilder& builder);
void describe_lfm2(GraphBuilder& builder);
void describe_phi3(GraphBuilder& builder);
void describe_smollm3(GraphBuilder& builder);
void describe_bitnet(GraphBuilder& builder);
void describe_bert(GraphBuilder& builder);

}  // namespace linnet
