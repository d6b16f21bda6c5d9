package org.jobfence.numa;

import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** An immutable set of CPU or NUMA node ids, from 0 to 65535, iterated in ascending order. */
public final class IdSet implements Iterable<Integer> {
    /** The set with no ids. */
    public static final IdSet EMPTY = new IdSet(new BitSet());

    private static final int MAX_ID = 65535;

    private final BitSet bits;

    private IdSet(BitSet bits) {
        this.bits = bits;
    }

    /** Returns the set of these ids, or throws {@link IllegalArgumentException} if one is out of range. */
    public static IdSet of(int... ids) {
        BitSet bits = new BitSet();
        for (int id : ids) {
            bits.set(checked(id));
        }
        return new IdSet(bits);
    }

    /** Returns the set of these ids, or throws {@link IllegalArgumentException} if one is out of range. */
    public static IdSet of(Collection<Integer> ids) {
        BitSet bits = new BitSet();
        for (int id : ids) {
            bits.set(checked(id));
        }
        return new IdSet(bits);
    }

    /** Returns the set in which bit {@code b} of word {@code w} stands for id {@code 64 * w + b}. */
    public static IdSet fromMask(long[] words) {
        BitSet bits = BitSet.valueOf(words);
        checked(Math.max(0, bits.length() - 1));
        return new IdSet(bits);
    }

    /**
     * Reads a list as the kernel writes it, such as {@code 0-3,8}. White space and NUL bytes around the numbers are
     * ignored, and a blank text is the empty set.
     *
     * @throws IllegalArgumentException with a message for the user, if the text is no such list
     */
    public static IdSet parse(String kernelList) {
        String list = kernelList.trim();
        if (list.isEmpty()) {
            return EMPTY;
        }
        BitSet bits = new BitSet();
        for (String range : list.split(",", -1)) {
            int dash = range.indexOf('-');
            int from = parseId(dash < 0 ? range : range.substring(0, dash), list);
            int to = dash < 0 ? from : parseId(range.substring(dash + 1), list);
            if (to < from) {
                throw notAList(list, "the range " + from + "-" + to + " runs backwards");
            }
            bits.set(from, to + 1);
        }
        return new IdSet(bits);
    }

    private static int parseId(String text, String list) {
        String digits = text.trim();
        if (digits.isEmpty()) {
            throw notAList(list, "a number is missing");
        }
        int id = 0;
        for (int i = 0; i < digits.length(); i++) {
            char digit = digits.charAt(i);
            if (digit < '0' || digit > '9') {
                throw notAList(list, "'" + abridged(digits) + "' is not a number");
            }
            id = id * 10 + (digit - '0');
            if (id > MAX_ID) {
                throw notAList(list, "ids go up to " + MAX_ID);
            }
        }
        return id;
    }

    private static IllegalArgumentException notAList(String list, String why) {
        return new IllegalArgumentException("'" + abridged(list) + "' is not a list like 0-3,8: " + why);
    }

    private static String abridged(String text) {
        return text.length() <= 60 ? text : text.substring(0, 57) + "...";
    }

    private static int checked(int id) {
        if (id < 0 || id > MAX_ID) {
            throw new IllegalArgumentException("an id must be from 0 to " + MAX_ID + ": " + id);
        }
        return id;
    }

    /** Returns the ids that are in either set. */
    public IdSet union(IdSet other) {
        BitSet result = copyOfBits();
        result.or(other.bits);
        return new IdSet(result);
    }

    /** Returns the ids that are in both sets. */
    public IdSet intersect(IdSet other) {
        BitSet result = copyOfBits();
        result.and(other.bits);
        return new IdSet(result);
    }

    /** Returns the ids that are not in {@code other}. */
    public IdSet minus(IdSet other) {
        BitSet result = copyOfBits();
        result.andNot(other.bits);
        return new IdSet(result);
    }

    // BitSet.clone() may trim the original, which other threads could be reading.
    private BitSet copyOfBits() {
        return bits.get(0, bits.length());
    }

    /** Tells whether {@code id} is in the set. */
    public boolean contains(int id) {
        return id >= 0 && bits.get(id);
    }

    /** Tells whether every id of {@code other} is in the set. */
    public boolean containsAll(IdSet other) {
        return other.minus(this).isEmpty();
    }

    /** Tells whether the two sets have an id in common. */
    public boolean intersects(IdSet other) {
        return bits.intersects(other.bits);
    }

    /** Returns the number of ids. */
    public int size() {
        return bits.cardinality();
    }

    /** Tells whether the set has no ids. */
    public boolean isEmpty() {
        return bits.isEmpty();
    }

    /** Returns the lowest id, or throws {@link NoSuchElementException} if there is none. */
    public int first() {
        if (isEmpty()) {
            throw new NoSuchElementException("the set is empty");
        }
        return bits.nextSetBit(0);
    }

    /** Returns the ids in ascending order. */
    public List<Integer> toList() {
        Integer[] ids = new Integer[size()];
        int next = 0;
        for (Integer id : this) {
            ids[next++] = id;
        }
        return List.copyOf(Arrays.asList(ids));
    }

    /** Returns the words that {@code sched_setaffinity} takes, up to the last that is not zero. */
    public long[] toMask() {
        return bits.toLongArray();
    }

    @Override
    public Iterator<Integer> iterator() {
        return new Iterator<>() {
            private int next = bits.nextSetBit(0);

            @Override
            public boolean hasNext() {
                return next >= 0;
            }

            @Override
            public Integer next() {
                if (next < 0) {
                    throw new NoSuchElementException();
                }
                int id = next;
                next = bits.nextSetBit(id + 1);
                return id;
            }
        };
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IdSet set && set.bits.equals(bits);
    }

    @Override
    public int hashCode() {
        return bits.hashCode();
    }

    /** Returns the set as the kernel writes it: {@code 0-3,8}, or nothing for the empty set. */
    @Override
    public String toString() {
        StringBuilder list = new StringBuilder();
        int from = bits.nextSetBit(0);
        while (from >= 0) {
            int to = bits.nextClearBit(from) - 1;
            list.append(list.isEmpty() ? "" : ",").append(from);
            if (to > from) {
                list.append('-').append(to);
            }
            from = bits.nextSetBit(to + 1);
        }
        return list.toString();
    }
}
