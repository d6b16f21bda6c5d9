package org.jobfence.launcher.internal.top;

import java.util.ArrayList;
import java.util.List;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jobfence.launcher.internal.report.TopologyDrawing;

/** The NUMA map in few lines: for each node its cores and its memory, marked with the letters of the jobs. */
final class NodeMap {
    private static final int LABEL = 8;

    private NodeMap() {}

    static List<AttributedString> lines(List<TopologyDrawing.Strip> strips, int width) {
        List<AttributedString> lines = new ArrayList<>();
        for (TopologyDrawing.Strip strip : strips) {
            AttributedStringBuilder line = label(strip.name());
            for (AttributedString word : words(strip)) {
                if (line.length() > LABEL && line.length() + 1 + word.length() > width) {
                    lines.add(line.toAttributedString());
                    line = label("");
                }
                line.append(' ').append(word);
            }
            lines.add(line.toAttributedString());
        }
        return lines;
    }

    private static AttributedStringBuilder label(String name) {
        return new AttributedStringBuilder().append(name).append(" ".repeat(Math.max(0, LABEL - name.length())));
    }

    private static List<AttributedString> words(TopologyDrawing.Strip strip) {
        List<AttributedString> words =
                new ArrayList<>(strip.cores().stream().map(Palette::marks).toList());
        if (!strip.memory().isEmpty()) {
            words.add(new AttributedStringBuilder()
                    .append(" memory ")
                    .append(Palette.marks(strip.bar().isEmpty() ? "" : "|" + strip.bar() + "| "))
                    .append(strip.memory())
                    .toAttributedString());
        }
        return words;
    }
}
