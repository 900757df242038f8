#pragma once

// Marks a way into the data path. What it calls in its own file is inlined, since for a small message the calls between
// the many short steps would cost a good part of the time.
#define WQEKIT_HOT __attribute__((flatten))
