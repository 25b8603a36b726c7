// Runs on the card that stands in for a link that does not work.

import { clearClosedLinks } from "./clearing.js";

await clearClosedLinks();
