import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;

/** What YCSB's workload A needs, on HBase's own client. Each operation is one request. */
public class YcsbBinding extends DB {
    private static final byte[] FAMILY = Bytes.toBytes("f");
    private static final Connection CONNECTION = connect();

    private static Connection connect() {
        try {
            return ConnectionFactory.createConnection();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public Status read(String name, String key, Set<String> fields, Map<String, ByteIterator> out) {
        Get get = new Get(Bytes.toBytes(key)).addFamily(FAMILY);
        if (fields != null)
            fields.forEach(field -> get.addColumn(FAMILY, Bytes.toBytes(field)));
        try (Table table = CONNECTION.getTable(TableName.valueOf(name))) {
            Result row = table.get(get);
            if (row.isEmpty())
                return Status.NOT_FOUND;
            for (Cell cell : row.rawCells())
                out.put(Bytes.toString(CellUtil.cloneQualifier(cell)),
                        new ByteArrayByteIterator(CellUtil.cloneValue(cell)));
            return Status.OK;
        } catch (IOException e) {
            return Status.ERROR;
        }
    }

    @Override
    public Status update(String name, String key, Map<String, ByteIterator> values) {
        Put put = new Put(Bytes.toBytes(key));
        values.forEach((field, value) -> put.addColumn(FAMILY, Bytes.toBytes(field), value.toArray()));
        try (Table table = CONNECTION.getTable(TableName.valueOf(name))) {
            table.put(put);
            return Status.OK;
        } catch (IOException e) {
            return Status.ERROR;
        }
    }

    @Override
    public Status insert(String name, String key, Map<String, ByteIterator> values) {
        return update(name, key, values);
    }

    @Override
    public Status scan(String name, String start, int count, Set<String> fields,
                       Vector<HashMap<String, ByteIterator>> out) {
        return Status.NOT_IMPLEMENTED;
    }

    @Override
    public Status delete(String name, String key) {
        return Status.NOT_IMPLEMENTED;
    }
}
