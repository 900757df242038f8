/**
 * A pattern for a program's message, written as the program prints it. It ignores letter case, and each space
 * stands for any run of blanks, or none, since a paste may add some and a wrapped line may lose one.
 */
export function message(text: TemplateStringsArray, ...parts: string[]): RegExp {
  return new RegExp(String.raw(text, ...parts).replaceAll(' ', String.raw`\s*`), 'i');
}

export const hex = (name: string): string => String.raw`(?:0x)?(?<${name}>[\da-f]{1,8})\b`;
export const decimal = (name: string): string => String.raw`(?<${name}>\d{1,10})(?!\d)`;

export type Groups = Partial<Record<string, string>>;

export const fromHex = (digits?: string): number | undefined => (digits ? Number.parseInt(digits, 16) : undefined);
export const fromDecimal = (digits?: string): number | undefined => (digits ? Number.parseInt(digits, 10) : undefined);
