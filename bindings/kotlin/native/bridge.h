/* All that Kotlin sees of the native code, so that JNI and cinterop each bind one function. It is private to
 * the Kotlin library, and changes with it.
 *
 * A request is a JSON object in UTF-8. The listener is called on the same thread with JSON objects that have
 * one member: any number of "event", "heat" and "log", and last "result" or "error". Returning false for an
 * event cancels the call. */
#ifndef LINNET_BRIDGE_H
#define LINNET_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef bool (*linnet_bridge_listener)(void* user, const void* message, size_t length);

/* The request's "call" names one of those in runtime.cpp. */
void linnet_bridge_run(const void* request, size_t length, linnet_bridge_listener listener, void* user);

#ifdef __cplusplus
}
#endif

#endif
