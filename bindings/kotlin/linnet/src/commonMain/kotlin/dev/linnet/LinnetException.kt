package dev.linnet

/** Whatever goes wrong. The message names the cause. Later releases may add kinds. */
public open class LinnetException internal constructor(message: String, cause: Throwable? = null) :
    Exception(message, cause) {
    public class InvalidArgument(message: String) : LinnetException(message)

    public class NotFound(message: String) : LinnetException(message)

    /** Of storage or the network. */
    public class Io(message: String, cause: Throwable? = null) : LinnetException(message, cause)

    /** A file, a schema or an answer does not follow its format. */
    public class Malformed(message: String, cause: Throwable? = null) : LinnetException(message, cause)

    public class Unsupported(message: String, cause: Throwable? = null) : LinnetException(message, cause)

    /** The file is cut short, or a hash or its signature does not match. */
    public class Damaged(message: String) : LinnetException(message)

    /** The file is signed with a key that the app did not name. */
    public class Untrusted(message: String) : LinnetException(message)

    /** Or past the budget: the message then says what would fit. */
    public class OutOfMemory(message: String) : LinnetException(message)

    public class ContextFull(message: String) : LinnetException(message)

    public class Limit(message: String) : LinnetException(message)

    /** The model produced NaN or infinity. */
    public class Numerical(message: String) : LinnetException(message)

    /** The chat template is absent, failed, or refused the messages. */
    public class Template(message: String) : LinnetException(message)

    /** The device got too hot for a tuning, or the app left the screen. */
    public class Busy(message: String) : LinnetException(message)

    public class NoModel(message: String) : LinnetException(message)

    public class Closed : LinnetException("the engine is closed")
}
