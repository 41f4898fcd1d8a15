package peers;

/** The rows of rows.go. The benchmark checks that the two agree. */
record Row(long id, long a, long b, long c, int d, int e, double x, long ts, String s1, String s2) {
  private static final long SCRAMBLE = 0x9E3779B97F4A7C15L;
  private static final boolean RANDOM_KEYS = Boolean.getBoolean("peers.random");
  private static final String[] TEXTS = new String[4096];

  static {
    for (int i = 0; i < TEXTS.length; i++) {
      TEXTS[i] = String.format("str-%016x", i * SCRAMBLE);
    }
  }

  static Row of(int i) {
    return new Row(RANDOM_KEYS ? i * SCRAMBLE : i, i * 7L, i * SCRAMBLE, i / 100, i, i % 100, i * 0.5,
        1_700_000_000_000_000L + i * 1000L, TEXTS[i & 4095], TEXTS[(i * 31) & 4095]);
  }

  long sum() {
    return id + a + b + c + d + e + (long) x + ts + s1.charAt(19) + s2.charAt(19);
  }
}
