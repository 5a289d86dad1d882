// Writes an analysed trace, or the difference between two, as text or JSON.
#pragma once

#include "export/snapshot.h"
#include "model/profile.h"

void profile_write(Format format, const Profile *profile, Buf *out);
void profile_write_comparison(Format format, const Profile *before, const Profile *after, Buf *out);
