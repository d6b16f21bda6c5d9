package org.jobfence.launcher.internal.health;

import java.io.IOException;

/** A network interface exists. */
public record InterfaceCheck(Match name) implements Check {
    @Override
    public Finding examine(Node node) throws IOException {
        return node.text("proc/net/dev")
                .lines()
                .filter(line -> line.contains(":"))
                .map(line -> line.substring(0, line.indexOf(':')).strip())
                .filter(name::test)
                .findFirst()
                .map(found -> Finding.passed("the interface " + found + " exists"))
                .orElse(Finding.failed("there is no interface " + name));
    }
}
