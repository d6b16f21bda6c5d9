package org.jobfence.launcher.internal.report;

import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.jobfence.enforcer.internal.plan.Wording;

/** HTML that is safe to put in a page. Text can become markup only by being escaped. */
final class Markup {
    static final Markup NONE = new Markup("");

    private final String html;

    private Markup(String html) {
        this.html = html;
    }

    /** Fills each {@code %s} of a constant template: markup as it is, a double to one decimal, and all else as text. */
    static Markup of(String template, Object... values) {
        return new Markup(
                template.formatted(Stream.of(values).map(Markup::rendered).toArray()));
    }

    static Markup join(Stream<Markup> parts) {
        return new Markup(parts.map(part -> part.html).collect(Collectors.joining("\n")));
    }

    @Override
    public String toString() {
        return html;
    }

    private static String rendered(Object value) {
        if (value instanceof Markup markup) {
            return markup.html;
        }
        return value instanceof Double number
                ? String.format(Locale.ROOT, "%.1f", number)
                : StringEscapeUtils.escapeHtml4(Wording.printable(value.toString()));
    }
}
