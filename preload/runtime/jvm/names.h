#include "format/java_names.h"
