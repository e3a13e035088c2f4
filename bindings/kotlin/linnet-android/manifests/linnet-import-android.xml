<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="dev.linnet.importing">
    <uses-sdk android:minSdkVersion="28" />
</manifest>
