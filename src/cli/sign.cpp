#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "platform/topology.h"

namespace linnet::cli {

Status execute(const SignOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  // Other names may have the same blob, which is called after its signer too.
  if (options.output.empty() && !means_model_file(options.model))
    return fail(ErrorCode::kInvalidArgument,
                "an installed model is not signed in place; name a file with -o");
  LINNET_ASSIGN(const SigningKey key, signing_key(home, options.key));
  // No receipt will do: a new signature must not cover damage.
  LINNET_ASSIGN(const Container container, open_container(home, path, Check::kHashed));
  LINNET_ASSIGN(const bool trusted, is_trusted(home, container.signer()));
  if (!trusted) tell("warning: vouching for a file from the untrusted signer ", to_hex(container.signer()));

  const Path output = options.output.empty() ? path : Path(options.output);
  ThreadPool pool(usable_cpus());
  LINNET_TRY(container.write_signed(output, key, pool));
  return print(concat(escaped(output.string()), " is signed by ", to_hex(key.public_key()), '\n'));
}

}  // namespace linnet::cli
