#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"

namespace linnet::cli {

Status execute(const VerifyOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const Container container, open_container(home, path, Check::kHashedTrusted));
  return print(concat(escaped(options.model), " is intact, and signed by the trusted key ",
                      to_hex(container.signer()), '\n'));
}

}  // namespace linnet::cli
