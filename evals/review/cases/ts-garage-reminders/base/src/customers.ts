export interface Customer {
  readonly id: string;
  readonly phone: string;
  readonly phoneVerified: boolean;
}

export function register(id: string, phone: string): Customer {
  if (phone.trim() === "") throw new Error("a phone number is required");
  return { id, phone, phoneVerified: false };
}

export function verifyPhone(customer: Customer): Customer {
  return { ...customer, phoneVerified: true };
}

export function changePhone(customer: Customer, phone: string): Customer {
  return phone === customer.phone ? customer : { ...customer, phone, phoneVerified: false };
}
