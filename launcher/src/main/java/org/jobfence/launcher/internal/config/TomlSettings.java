package org.jobfence.launcher.internal.config;

import java.nio.file.Path;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jobfence.enforcer.FenceException;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** The settings of one TOML file. Keys are in lower case, with {@code _} for {@code -}. */
final class TomlSettings {
    /** The value of a table that has no keys. */
    static final String TABLE = "a table";

    private final Path path;
    private final CompactToml source;
    private final Map<String, TomlArray> arrays = new HashMap<>();
    private final Map<String, Setting> settings = new LinkedHashMap<>();

    private TomlSettings(Path path, CompactToml source) {
        this.path = path;
        this.source = source;
    }

    static TomlSettings parse(ConfigSources.Source file) throws FenceException {
        CompactToml source = CompactToml.of(file.text());
        TomlParseResult toml;
        try {
            toml = Toml.parse(source.text());
        } catch (RuntimeException afterSyntaxError) {
            // The library reads on past a mistake, and can then fail on what it has made of the rest.
            throw new FenceException(
                    file.path() + ": this is not TOML. Look for a control character, or a bracket that is not closed."
                            + " Whoever keeps this site config can correct it.",
                    afterSyntaxError);
        }
        if (toml.hasErrors()) {
            TomlParseError first = toml.errors().get(0);
            // The message for a duplicate key names the line of the first one.
            String message = Pattern.compile("(?<=defined at line )[0-9]{1,9}")
                    .matcher(String.valueOf(first.getMessage()))
                    .replaceAll(line -> "" + source.originalLine(Integer.parseInt(line.group())));
            throw Setting.fault(
                    file.path(),
                    source.originalLine(first.position().line()),
                    "this is not TOML (" + message + "). "
                            + (message.contains("defined at line")
                                    ? "A file may have each table and key once, and a file in conf.d may have it again"
                                    : "Sizes and times go in quotes, as in mem = \"4G\""));
        }
        return new TomlSettings(file.path(), source).take(toml, "");
    }

    Map<String, Setting> settings() {
        return settings;
    }

    /** Returns the tables of a [[list]], or the one [table] of that name. Their keys begin with it. */
    List<ConfigFile> tables(String name) throws FenceException {
        List<ConfigFile> tables = new ArrayList<>();
        Setting list = settings.get(name);
        if (list != null) {
            TomlArray array = arrays.get(name);
            if (array == null || !array.toList().stream().allMatch(TomlTable.class::isInstance)) {
                throw list.fault("write each under a heading [[" + name + "]] of its own");
            }
            for (Object each : array.toList()) {
                tables.add(
                        table(new TomlSettings(path, source).take((TomlTable) each, name + ".").settings, list.line()));
            }
        }
        Map<String, Setting> single = new LinkedHashMap<>(settings);
        single.keySet().removeIf(key -> !key.startsWith(name + "."));
        if (!single.isEmpty()) {
            tables.add(table(single, 0));
        }
        return tables;
    }

    private ConfigFile table(Map<String, Setting> keys, int heading) {
        return new ConfigFile(
                keys, path, keys.values().stream().mapToInt(Setting::line).min().orElse(heading));
    }

    private TomlSettings take(TomlTable toml, String prefix) throws FenceException {
        for (Map.Entry<List<String>, Object> entry : toml.entryPathSet(true)) {
            if (entry.getValue() instanceof TomlTable table && !table.isEmpty()) {
                continue;
            }
            String typedKey = prefix + String.join(".", entry.getKey());
            String key = typedKey.toLowerCase(Locale.ROOT).replace('-', '_');
            TomlPosition position = toml.inputPositionOf(entry.getKey());
            List<Object> items = List.of(entry.getValue());
            if (entry.getValue() instanceof TomlArray array) {
                arrays.put(key, array);
                items = array.toList();
            }
            Setting setting = new Setting(
                    typedKey,
                    items.stream().map(TomlSettings::typed).toList(),
                    path,
                    position == null ? 0 : source.originalLine(position.line()));
            Setting earlier = settings.put(key, setting);
            if (earlier != null) {
                throw setting.fault(typedKey + " is also set on line " + earlier.line());
            }
        }
        return this;
    }

    private static String typed(Object value) {
        if (value instanceof TomlArray array) {
            return array.toList().stream().map(TomlSettings::typed).collect(Collectors.joining(","));
        } else if (value instanceof LocalTime time) {
            return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
        }
        return value instanceof TomlTable ? TABLE : value.toString();
    }
}
