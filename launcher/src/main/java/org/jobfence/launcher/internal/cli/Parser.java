package org.jobfence.launcher.internal.cli;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.text.ByteString;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** Parses the arguments of one command. */
public final class Parser {
    // Only this many words go to picocli, and the options must be among them. A job may have a million arguments.
    private static final int MOST_PARSED = 128;
    // Picocli compares each unknown word with every option, which takes seconds for long ones. So it is given only the
    // start of a long word, then a NUL, which no argument can hold, and the word's index.
    private static final int LONGEST_PARSED = 128;
    private static final char CUT = '\0';
    private static final int MOST_OPERANDS = 100_000;

    private final CommandLine picocli;

    public Parser(CommandSpec syntax) {
        picocli = new CommandLine(syntax);
    }

    public Arguments parse(List<ByteString> arguments) throws FenceException {
        String[] head = new String[Math.min(arguments.size(), MOST_PARSED)];
        for (int i = 0; i < head.length; i++) {
            String word = arguments.get(i).bytes();
            head[i] = word.length() > LONGEST_PARSED ? word.substring(0, LONGEST_PARSED) + CUT + i : word;
        }
        try {
            // The values are copied out, since picocli keeps them in itself and is used again.
            ParseResult parsed = picocli.parseArgs(head);
            Map<String, ByteString> options = new HashMap<>();
            for (OptionSpec option : parsed.matchedOptions()) {
                Object value = option.getValue();
                String[] values = value instanceof String[] repeated ? repeated : new String[] {String.valueOf(value)};
                options.put(
                        option.longestName(),
                        new ByteString(String.join(Arguments.BETWEEN_VALUES, whole(values, arguments))));
            }
            String[] given = parsed.matchedPositionalValue(0, new String[0]);
            if (!picocli.isStopAtPositional()) {
                return amongOptions(options, whole(given, arguments), arguments.subList(head.length, arguments.size()));
            }
            int operands = given.length;
            if (operands == 0 && arguments.size() > head.length) {
                throw new FenceException("the options are over the limit of " + (MOST_PARSED - 1)
                        + " words. Several policies can go in one --policy.");
            }
            return new Arguments(options, arguments.subList(head.length - operands, arguments.size()));
        } catch (ParameterException failure) {
            throw refusal(failure);
        }
    }

    /** For a command whose first operand is an id, which options may follow, and whose other operands may be a command. */
    public Arguments parseAroundId(List<ByteString> arguments) throws FenceException {
        Arguments leading = parse(arguments);
        List<ByteString> operands = leading.operands();
        if (operands.size() < 2
                || !operands.get(1).bytes().startsWith("-")
                || operands.get(1).bytes().equals("--")) {
            return leading;
        }
        List<ByteString> withoutId = new ArrayList<>(arguments);
        ByteString id = withoutId.remove(arguments.size() - operands.size());
        Arguments all = parse(withoutId);
        int rest = withoutId.size() - all.operands().size();
        // The -- stays, since it tells a command from pids.
        int from = rest > 0 && withoutId.get(rest - 1).bytes().equals("--") ? rest - 1 : rest;
        return all.withOperands(
                Stream.concat(Stream.of(id), withoutId.stream().skip(from)).toList());
    }

    /** Returns the values with the ends that were cut off their words put back. */
    private static String[] whole(String[] values, List<ByteString> arguments) {
        String[] whole = values.clone();
        for (int i = 0; i < whole.length; i++) {
            int cut = whole[i].indexOf(CUT);
            if (cut >= 0) {
                String word = arguments
                        .get(Integer.parseInt(whole[i].substring(cut + 1)))
                        .bytes();
                whole[i] = whole[i].substring(0, cut) + word.substring(LONGEST_PARSED);
            }
        }
        return whole;
    }

    private static ByteString shown(String text) {
        return new ByteString(text.replaceAll(CUT + "[0-9]+", "..."));
    }

    /** For a command whose options may follow its operands. */
    private static Arguments amongOptions(Map<String, ByteString> options, String[] operands, List<ByteString> unparsed)
            throws FenceException {
        if (operands.length + unparsed.size() > MOST_OPERANDS) {
            throw new FenceException("there are over " + MOST_OPERANDS + " arguments, which is the limit. Give fewer.");
        } else if (unparsed.stream().anyMatch(word -> word.bytes().startsWith("--"))) {
            throw new FenceException("options must be among the first " + MOST_PARSED + " words. Put them first.");
        }
        return new Arguments(
                options,
                Stream.concat(Stream.of(operands).map(ByteString::new), unparsed.stream())
                        .toList());
    }

    private FenceException refusal(ParameterException failure) {
        List<String> suggestions =
                failure instanceof UnmatchedArgumentException unknown ? unknown.getSuggestions() : List.of();
        String what = failure instanceof UnmatchedArgumentException unknown
                ? (unknown.isUnknownOption() ? "there is no option " : "unexpected argument ")
                        + shown(unknown.getUnmatched().get(0))
                : shown(String.valueOf(failure.getMessage())).toString();
        return new FenceException(
                what + (suggestions.isEmpty() ? "" : "; similar are " + String.join(", ", suggestions)) + ". See "
                        + picocli.getCommandName() + " --help.",
                failure);
    }
}
