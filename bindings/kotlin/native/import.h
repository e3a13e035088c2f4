/* The entry of the library that has the compiler. cinterop gives a header to one artefact only. */
#ifndef LINNET_BRIDGE_IMPORT_H
#define LINNET_BRIDGE_IMPORT_H

#include "bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

void linnet_bridge_import(const void* request, size_t length, linnet_bridge_listener listener, void* user);

#ifdef __cplusplus
}
#endif

#endif
