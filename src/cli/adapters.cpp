#include "cli/adapters.h"

#include "cli/models.h"

namespace linnet::cli {

Result<AdapterHandle> open_adapter(linnet_model* model, const Path& path) {
  if (path.empty()) return AdapterHandle();
  if (is_folder(path)) {
    return fail(ErrorCode::kInvalidArgument, path.string(),
                " is a folder; compile it first: linnet compile SOURCE --lora ", path.string(),
                " --adapter-only -o FILE");
  }
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Container trusted, open_container(home, path, Check::kHashedTrusted));
  const auto key = std::bit_cast<linnet_public_key>(trusted.signer());
  const linnet_model_options options = {.size = sizeof options, .trusted_keys = &key, .trusted_key_count = 1};
  linnet_adapter* adapter = nullptr;
  LINNET_TRY(call(linnet_adapter_open, model, path.c_str(), &options, &adapter));
  return AdapterHandle(adapter);
}

}  // namespace linnet::cli
