/* What names a profile's file, for the engine that writes it and the command that reads it. A
 * change that an older reader would misread takes a new version. */
#pragma once

#define PROFILE_FORMAT "sinew-profile"
#define PROFILE_VERSION 1
