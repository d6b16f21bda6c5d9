package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import org.jobfence.enforcer.internal.control.CpusetController;
import org.jobfence.numa.IdSet;

/** Cpusets on cgroup v1, which take no process until both lists are set. */
public record CpusetV1(CgroupDir dir, Settings settings) implements CpusetController {
    @Override
    public void confine(IdSet cpus, IdSet nodes) throws IOException {
        set("cpus", cpus);
        set("mems", nodes);
    }

    private void set(String list, IdSet wanted) throws IOException {
        String file = "cpuset." + list;
        if (wanted.isEmpty()) {
            dir.write(file, dir.parent().flatMap(outer -> outer.read(file)).orElse(""));
        } else {
            settings.set(dir, file, wanted);
        }
    }
}
