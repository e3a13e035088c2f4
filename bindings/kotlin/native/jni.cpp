// Binds LINNET_ENTRY to LINNET_JAVA_CLASS's `call`. Only bytes cross: JNI's strings are not UTF-8.

#include <jni.h>

#include <cstdint>

#include "import.h"

namespace {

struct JavaListener {
  JNIEnv* java;
  jobject object;
  jmethodID hear;
};

// Once Java has thrown, it is not called again, and the exception comes out of `call`.
bool forward_message(void* user, const void* message, size_t length) {
  const auto& [java, object, hear] = *static_cast<JavaListener*>(user);
  if (java->ExceptionCheck() || length > INT32_MAX) return false;
  jbyteArray bytes = java->NewByteArray(static_cast<jsize>(length));
  if (!bytes) return false;
  java->SetByteArrayRegion(bytes, 0, static_cast<jsize>(length), static_cast<const jbyte*>(message));
  const bool goes_on = java->CallBooleanMethod(object, hear, bytes);
  java->DeleteLocalRef(bytes);
  return !java->ExceptionCheck() && goes_on;
}

void call_from_java(JNIEnv* java, jobject, jbyteArray request, jobject listener) {
  JavaListener user = {java, listener, java->GetMethodID(java->GetObjectClass(listener), "hear", "([B)Z")};
  jbyte* bytes = user.hear ? java->GetByteArrayElements(request, nullptr) : nullptr;
  if (!bytes) return;
  LINNET_ENTRY(bytes, static_cast<size_t>(java->GetArrayLength(request)), forward_message, &user);
  java->ReleaseByteArrayElements(request, bytes, JNI_ABORT);
}

}  // namespace

JNIEXPORT jint JNI_OnLoad(JavaVM* machine, void*) {  // NOLINT(readability-identifier-naming)
  JNIEnv* java = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&java), JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  char name[] = "call", signature[] = "([BLdev/linnet/bridge/Listener;)V";
  const JNINativeMethod method = {name, signature, reinterpret_cast<void*>(call_from_java)};
  jclass owner = java->FindClass(LINNET_JAVA_CLASS);
  return owner && java->RegisterNatives(owner, &method, 1) == JNI_OK ? JNI_VERSION_1_6 : JNI_ERR;
}
