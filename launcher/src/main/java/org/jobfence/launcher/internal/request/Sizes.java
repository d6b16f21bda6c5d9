package org.jobfence.launcher.internal.request;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import org.jobfence.numa.Bytes;

/** Sizes as people type them. Every unit is binary. */
public final class Sizes {
    private static final String PREFIXES = "kmgtpe";
    private static final List<String> LONG_PREFIXES =
            List.of("kilo kibi", "mega mebi", "giga gibi", "tera tebi", "peta pebi", "exa exbi");

    private Sizes() {}

    public static Bytes parse(String typed) {
        String text = Numbers.tidy(typed);
        int numberEnd = Numbers.numberEnd(text, 0);
        String unit = text.substring(numberEnd).strip();
        if (numberEnd == 0 || power(unit) < 0) {
            throw new IllegalArgumentException(
                    Numbers.fault(text).orElse("that is not a size") + "; write one such as 512M or 1.5G");
        }
        BigDecimal number = new BigDecimal(text.substring(0, numberEnd));
        if (unit.isEmpty() && number.signum() != 0) {
            throw new IllegalArgumentException(
                    "a size needs a unit, since schedulers differ on what a bare number means; write " + text + "M or "
                            + text + "G");
        }
        BigDecimal bytes =
                number.multiply(BigDecimal.valueOf(1L << (10 * power(unit)))).setScale(0, RoundingMode.CEILING);
        if (bytes.compareTo(BigDecimal.valueOf(Long.MAX_VALUE)) > 0) {
            throw new IllegalArgumentException("that size is too large; the most is just under 8 EiB");
        }
        return new Bytes(bytes.longValue());
    }

    /** Reads bytes a second: a size, with or without /s. */
    public static Bytes parseRate(String typed) {
        return parse(Numbers.tidy(typed).replaceFirst(" ?/ ?s(ec(ond)?)?$", ""));
    }

    /** Returns the shortest spelling that reads back as exactly this size. */
    public static String spell(Bytes size) {
        int power = size.count() == 0 ? 0 : Long.numberOfTrailingZeros(size.count()) / 10;
        return (size.count() >> (10 * power))
                + (power == 0 ? "B" : PREFIXES.substring(power - 1, power).toUpperCase(Locale.ROOT));
    }

    /** Returns the power of 1024 that the unit means, or -1. */
    private static int power(String unit) {
        if (List.of("", "b", "byte", "bytes").contains(unit)) {
            return 0;
        }
        int index = PREFIXES.indexOf(unit.charAt(0));
        if (index < 0) {
            return -1;
        }
        boolean known = List.of("", "b", "i", "ib").contains(unit.substring(1));
        for (String prefix : LONG_PREFIXES.get(index).split(" ", -1)) {
            known |= unit.equals(prefix + "byte") || unit.equals(prefix + "bytes");
        }
        return known ? index + 1 : -1;
    }
}
