package org.jobfence.enforcer.internal.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FenceNamesTest {
    private final FenceNames names = new FenceNames(Path.of("/no/such/ledger-0"));

    @ParameterizedTest
    @CsvSource({"0, 7, 0", "61001, 9[2].node1, ffff", "-2, a.0123456789abcdef0, 1f"})
    void nameTellsItsJobToItsOwnLedgerOnly(int uid, String id, String random) {
        JobKey key = new JobKey(uid, id);
        String name = names.prefix(key) + random;

        assertThat(names.keyOf(name)).contains(key);
        assertThat(new FenceNames(Path.of("/another/ledger-0")).keyOf(name)).isEmpty();
        assertThat(names.keyOf(name + ".scope")).isEmpty();
    }
}
