package bench;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Counts who is inside a lock, in a file that all of a round's processes map. See section.go. */
final class Section {
  static final int INSIDE = 0;
  static final int LAST_HOLDER = 8;
  static final int LEFT_AT = 16;

  private static final long WRITER_WEIGHT = 1L << 32;
  private static final VarHandle CELL =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final ByteBuffer memory;
  private final int limit;

  Section(String path, int limit) throws IOException {
    try (FileChannel file = FileChannel.open(Path.of(path), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      memory = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size());
    }
    this.limit = limit;
  }

  void enter(boolean exclusive) {
    long count = addInside(weight(exclusive));
    long writers = count / WRITER_WEIGHT;
    long sharers = count % WRITER_WEIGHT;
    if (writers > 0 && writers + sharers > 1 || limit > 0 && sharers > limit) {
      throw new IllegalStateException(
          "exclusion broken: " + writers + " exclusive and " + sharers + " shared holders at once");
    }
  }

  void leave(boolean exclusive) {
    addInside(-weight(exclusive));
  }

  long get(int cell) {
    return (long) CELL.getVolatile(memory, cell);
  }

  void set(int cell, long value) {
    CELL.setVolatile(memory, cell, value);
  }

  private long addInside(long weight) {
    return (long) CELL.getAndAdd(memory, INSIDE, weight) + weight;
  }

  private static long weight(boolean exclusive) {
    return exclusive ? WRITER_WEIGHT : 1;
  }
}
