import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** The local disk as flaky:/. A call fails if "OPERATION PATH" matches a line of the file flaky.faults. */
public class FlakyFileSystem extends RawLocalFileSystem {
  private void reach(String operation, Path path) throws IOException {
    List<String> faults = Files.readAllLines(new File(getConf().get("flaky.faults")).toPath());
    if (faults.stream().anyMatch((operation + " " + path.toUri().getPath())::matches)) {
      throw new IOException("Service unavailable: " + path);
    }
  }

  @Override
  public URI getUri() {
    return URI.create("flaky:///");
  }

  @Override
  public String getScheme() {
    return "flaky";
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    reach("status", path);
    FileStatus found = super.getFileStatus(path);
    // The local kind of status would ask for its owner by a file: URI.
    return new FileStatus(
        found.getLen(), found.isDirectory(), 1, found.getBlockSize(), found.getModificationTime(), found.getPath());
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    reach("list", path);
    return super.listStatus(path);
  }

  @Override
  public FSDataInputStream open(Path path, int buffer) throws IOException {
    reach("open", path);
    return super.open(path, buffer);
  }

  @Override
  public FSDataOutputStream create(
      Path path, boolean overwrite, int buffer, short copies, long block, Progressable progress)
      throws IOException {
    reach("create", path);
    return super.create(path, overwrite, buffer, copies, block, progress);
  }

  @Override
  public FSDataOutputStream create(
      Path path, FsPermission mode, boolean overwrite, int buffer, short copies, long block, Progressable progress)
      throws IOException {
    return create(path, overwrite, buffer, copies, block, progress);
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    reach("rename", to);
    return super.rename(from, to);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    reach("delete", path);
    return super.delete(path, recursive);
  }
}
