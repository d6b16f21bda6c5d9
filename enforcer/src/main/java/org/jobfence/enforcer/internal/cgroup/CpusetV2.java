package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import org.jobfence.enforcer.internal.control.CpusetController;
import org.jobfence.numa.IdSet;

/** Cpusets on cgroup v2, where a parent may grant less than was written. */
public record CpusetV2(CgroupDir dir, Settings settings) implements CpusetController {
    @Override
    public void confine(IdSet cpus, IdSet nodes) throws IOException {
        set("cpuset.cpus", cpus);
        set("cpuset.mems", nodes);
    }

    private void set(String file, IdSet wanted) throws IOException {
        if (!wanted.isEmpty()) {
            dir.write(file, wanted);
            settings.expect(dir, file + ".effective", wanted);
        }
    }
}
