import { compareWithLibmlx5 } from './libmlx5/compare.js';

compareWithLibmlx5(60);
