# The native libraries find these by name.
-keep class dev.linnet.**Jni { native <methods>; }
-keep interface dev.linnet.bridge.Listener { *; }
-keepclassmembers class * implements dev.linnet.bridge.Listener { boolean hear(byte[]); }
