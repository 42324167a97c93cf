import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * tools/hbase sql. Phoenix takes seconds to connect, so the tests keep one process with --json:
 * each input line is a script as a JSON string, and is answered by {"rows": ...} or {"error": ...}.
 */
public class Sql {
    private static final Pattern TOKEN =
        Pattern.compile("'[^']*'|\"[^\"]*\"|--[^\n]*|/\\*(?!\\+).*?\\*/|.", Pattern.DOTALL);
    private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    /** Splits a script at the semicolons outside quotes, and drops its comments. */
    static List<String> statements(String script) {
        List<String> statements = new ArrayList<>();
        StringBuilder statement = new StringBuilder();
        for (Matcher matcher = TOKEN.matcher(script + "\n;"); matcher.find();) {
            String token = matcher.group();
            if (!token.equals(";")) {
                statement.append(token.startsWith("--") || token.startsWith("/*") ? " " : token);
            } else if (!statement.toString().isBlank()) {
                statements.add(statement.toString());
                statement.setLength(0);
            }
        }
        return statements;
    }

    /** Runs a script, and returns the rows of all its queries. */
    static List<List<Object>> run(Connection connection, String script) throws SQLException {
        List<List<Object>> rows = new ArrayList<>();
        for (String sql : statements(script)) {
            try (Statement statement = connection.createStatement()) {
                if (!statement.execute(sql)) {
                    continue;
                }
                for (ResultSet result = statement.getResultSet(); result.next();) {
                    List<Object> row = new ArrayList<>();
                    for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                        Object value = result.getObject(i);
                        row.add(value instanceof Number ? value : result.getString(i));
                    }
                    rows.add(row);
                }
            }
        }
        return rows;
    }

    static void serve(Connection connection, BufferedReader in) throws IOException {
        Gson gson = new Gson();
        for (String line; (line = in.readLine()) != null;) {
            try {
                OUT.println(gson.toJson(Map.of("rows", run(connection, gson.fromJson(line, String.class)))));
            } catch (SQLException | RuntimeException e) {
                OUT.println(gson.toJson(Map.of("error", e.toString())));
            }
        }
    }

    public static void main(String[] args) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (Connection connection = DriverManager.getConnection("jdbc:phoenix+zk")) {
            connection.setAutoCommit(true);
            if (List.of(args).contains("--json")) {
                serve(connection, in);
            } else {
                String script = args.length > 0 ? String.join("\n;", args) : in.lines().collect(Collectors.joining("\n"));
                for (List<Object> row : run(connection, script)) {
                    OUT.println(row.stream().map(v -> v == null ? "" : v.toString()).collect(Collectors.joining("\t")));
                }
            }
        } catch (SQLException e) {
            System.err.println("hbase: " + e.getMessage());
            System.exit(1);
        }
        System.exit(0);
    }
}
