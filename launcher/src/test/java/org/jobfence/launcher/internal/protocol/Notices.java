package org.jobfence.launcher.internal.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Decodes what a front has sent. */
public final class Notices {
    private Notices() {}

    /** Returns the notices of a stream that arrives in pieces of {@code cut} bytes. */
    public static List<Notice> decode(byte[] stream, int cut) throws ProtocolException {
        NoticeDecoder decoder = new NoticeDecoder(ConnectionQuota.unlimited());
        List<Notice> notices = new ArrayList<>();
        for (int at = 0; at < stream.length; at += cut) {
            ByteBuffer piece = ByteBuffer.wrap(stream, at, Math.min(cut, stream.length - at));
            while (piece.hasRemaining()) {
                decoder.take(piece, 4711).ifPresent(notices::add);
            }
        }
        return notices;
    }
}
