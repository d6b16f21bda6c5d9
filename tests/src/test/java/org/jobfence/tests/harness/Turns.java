package org.jobfence.tests.harness;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Lets a few machines work at once. The longest queue goes first, or it would finish alone with a core idle. */
final class Turns {
    private final int atOnce;
    private final Map<String, Integer> queued = new HashMap<>();
    private final Set<String> working = new HashSet<>();

    Turns(int atOnce) {
        this.atOnce = atOnce;
    }

    synchronized void take(String machine) throws InterruptedException {
        queued.merge(machine, 1, Integer::sum);
        while (working.size() >= atOnce || working.contains(machine) || hasLongerQueueThan(machine)) {
            wait();
        }
        queued.merge(machine, -1, Integer::sum);
        working.add(machine);
        notifyAll();
    }

    synchronized void giveBack(String machine) {
        working.remove(machine);
        notifyAll();
    }

    private boolean hasLongerQueueThan(String machine) {
        return queued.keySet().stream()
                .anyMatch(other -> !working.contains(other) && queued.get(other) > queued.get(machine));
    }
}
