package peers;

import java.util.List;
import org.apache.kudu.client.SessionConfiguration.FlushMode;

/** A writer to compare the gateway with. */
interface Peer {
  record Settings(String masters, String table, FlushMode mode, int batch, int threads,
      int flowFiles) {}

  /** Does the work that is not to be timed. The table is new each time. */
  void prepare(int rows) throws Exception;

  /** Returns once every row is in Kudu, with the nanoseconds of each call that waited for it. */
  List<Long> insert() throws Exception;
}
