// The addon's side of the records that it exchanges with TypeScript, and of the table of operations.
import { pascalCase } from './format.mjs';

const C_TYPES = { u16: 'uint16_t', u32: 'uint32_t', u64: 'uint64_t', v128: 'alignas(16) ibv_gid' };

function structSource([name, { members, size }]) {
  const declarations = Object.entries(members).map(
    ([member, type]) => `  ${member === 'kind' ? 'RecordKind' : C_TYPES[type]} ${member};\n`,
  );
  return `struct ${name} {\n${declarations.join('')}};\nstatic_assert(sizeof(${name}) == ${size});\n`;
}

function operationRow({ verb, mlx5Flags = [], completion }) {
  const enabledBy = mlx5Flags.map((flag) => `MLX5DV_QP_EX_WITH_${flag}`).join(' | ') || '0';
  const standard = verb ? [`IBV_QP_EX_WITH_${verb}`, `IBV_WR_${verb}`] : ['0', 'IBV_WR_DRIVER1'];
  return `    {${standard[0]}, ${enabledBy}, ${standard[1]}, IBV_WC_${completion}},\n`;
}

export function addonSource({ recordKinds, operations, addonRecords, RECORD_ALIGNMENT }) {
  const raw = { mlx5Flags: ['RAW_WQE'], completion: 'DRIVER2' };
  return `#pragma once
#include <infiniband/mlx5dv.h>
namespace wqekit::addon {
enum class RecordKind : uint16_t { ${recordKinds.map((kind) => `k${pascalCase(kind)}`).join(', ')} };
constexpr uint32_t kRecordAlignment = ${RECORD_ALIGNMENT};
struct Operation {
  uint64_t standardFlags;
  uint64_t mlx5Flags;
  ibv_wr_opcode opcode;
  ibv_wc_opcode completion;
};
// By RecordKind, up to kReceive.
constexpr Operation kOperations[] = {
${[raw, ...Object.values(operations)].map(operationRow).join('')}};
${Object.entries(addonRecords).map(structSource).join('')}}
`;
}
