import { rdmaCore65Env } from '../../support/native.js';
import { compareWithLibmlx5 } from '../../wqe/libmlx5/compare.js';

compareWithLibmlx5(100, rdmaCore65Env);
